apiVersion: v2
name: ocellus
description: Runs the cameras of one Ocellus pipeline file, shared among the pods of a StatefulSet
type: application
version: 0.1.0
appVersion: 0.1.0
# 1.28 is the first version with the pod-index label, which gives each pod its shard number.
kubeVersion: ">=1.28.0-0"
