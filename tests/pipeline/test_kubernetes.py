"""--shard, and the Helm chart that uses it, against a real API server on loopback."""

import base64
import collections
import contextlib
import hashlib
import json
import os
import re
import secrets
import subprocess
import urllib.request
from pathlib import Path

import pytest
from brokers import Mosquitto, eventually, unused_port

CHART = Path(__file__).parents[2] / "configs/helm/ocellus"
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ocellus/kubernetes/bin"


def shard_assignments(ocellus, names, count):
    """Maps each source's name to the index of the shard that runs it."""
    config = ocellus.write("p.yaml", json.dumps({"sources": dict.fromkeys(names, "a.mp4"), "pipeline": []}))
    shards = {}
    for index in range(count):
        lines = ocellus("run", config, "--print-launch", "--shard", f"{index}/{count}").stdout
        for name in re.findall(r" stream=(\S+)", lines):
            assert name not in shards
            shards[name] = index
    return shards


@pytest.mark.parametrize(("sources", "loads"), [(12, [4, 4, 4]), (10, [1, 1, 2, 2, 2, 2]), (2, [1, 1])])
def test_shards_differ_by_at_most_one_source(ocellus, sources, loads):
    names = [f"camera-{number}" for number in range(sources)]
    shards = shard_assignments(ocellus, names, len(loads))
    assert sorted(collections.Counter(shards.values()).values()) == loads


def test_another_shard_or_camera_moves_few_sources(ocellus):
    names = [f"camera-{number}" for number in range(120)]
    three = shard_assignments(ocellus, names, 3)
    assert shard_assignments(ocellus, names[::-1], 3) == three
    four, one_more = shard_assignments(ocellus, names, 4), shard_assignments(ocellus, [*names, "dock"], 3)
    # The new shard has to get 30. Dealing the sources out in turn would move 90.
    assert 30 <= sum(three[name] != four[name] for name in names) <= 40
    assert sum(three[name] != one_more[name] for name in names) <= 4


def test_a_files_shard_does_not_depend_on_the_rest_of_its_folder(ocellus):
    for number in range(20):
        ocellus.write(f"day/{number}.mp4", "")
    config = ocellus.write("p.yaml", "sources: {a: day}\npipeline: []")
    for index in range(3):
        lines = ocellus("run", config, "--print-launch", "--shard", f"{index}/3").stdout
        assert set(re.findall(r" stream=(\S+)", lines)) == {
            f"a-{number}"
            for number in range(20)
            if index == max(range(3), key=lambda i: hashlib.sha256(f"{i}/a-{number}".encode()).digest())
        }


def test_a_live_sites_shard_outlasts_its_recordings(ocellus, clips):
    sources = {"camera": "/dev/video-none", "a": f"{clips}/square.avi", "b": f"{clips}/square.avi"}
    config = ocellus.write("p.yaml", json.dumps({"sources": sources, "pipeline": []}))
    launches = [ocellus("run", config, "--print-launch", f"--shard={index}/2").stdout for index in range(2)]
    [index] = [index for index in range(2) if "video-none" not in launches[index]]
    outputs = [{"json": {"path": "all.jsonl", "add-empty-results": True}}]
    ocellus.write("p.yaml", json.dumps({"sources": sources, "pipeline": [], "outputs": outputs}))
    results = ocellus.folder / "all.jsonl"
    with ocellus.start("run", config, f"--shard={index}/2") as process:
        try:
            eventually(lambda: results.exists() and results.read_text().count("\n") == 40)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(timeout=1)
        finally:
            process.terminate()
        assert process.wait(timeout=120) == 0


@pytest.mark.parametrize("shard", ["3/3", "-1/3", "0/0", "1", "a/b"])
def test_an_invalid_shard_is_rejected(ocellus, shard):
    errors = ocellus("run", "p.yaml", f"--shard={shard}", status=2).stderr
    assert "--shard: expected I/N, with I from 0 to N - 1" in errors


def test_an_empty_shard_keeps_running_if_live_and_exits_otherwise(ocellus):
    idle = 1 - shard_assignments(ocellus, ["a"], 2)["a"]
    call = ["run", ocellus.write("p.yaml", "pipeline: []"), "--shard", f"{idle}/2", "--source"]
    ocellus(*call, "a=a.mp4")
    with ocellus.start(*call, "a=/dev/video-none") as process:
        assert "no source is assigned to shard" in process.stderr.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(timeout=1)
        process.terminate()
        assert process.wait(timeout=120) == 0


@contextlib.contextmanager
def daemon(folder, program, *arguments):
    with (folder / f"{program}.log").open("w") as log:
        process = subprocess.Popen([TOOLS / program, *arguments], cwd=folder, stdout=log, stderr=log)
    try:
        yield
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def cluster(tmp_path):
    """Runs kubectl or helm against etcd, kube-apiserver and the controllers that create StatefulSet pods."""
    if not (TOOLS / "kube-apiserver").exists():
        pytest.skip("tools/setup long installs Kubernetes, given micromamba")
    store, peer, port, token = unused_port(), unused_port(), unused_port(), secrets.token_hex()
    subprocess.run(["openssl", "genrsa", "-out", tmp_path / "accounts.key", "2048"], check=True)
    (tmp_path / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "certificates/apiserver.crt"}
    settings = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (tmp_path / "kubeconfig").write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **settings}))

    def call(program, *arguments, check=True):
        environment = {"KUBECONFIG": str(tmp_path / "kubeconfig"), "HOME": str(tmp_path)}
        result = subprocess.run(
            [TOOLS / program, *arguments], env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0 or not check, result.stderr
        return result.stdout

    etcd = (
        f"--listen-client-urls=http://127.0.0.1:{store} --advertise-client-urls=http://127.0.0.1:{store}"
        f" --listen-peer-urls=http://127.0.0.1:{peer} --unsafe-no-fsync"
    )
    api = (
        f"--etcd-servers=http://127.0.0.1:{store} --bind-address=127.0.0.1 --secure-port={port}"
        " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=certificates"
        " --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.0.0.0/24"
        " --service-account-issuer=https://localhost --service-account-key-file=accounts.key"
        " --service-account-signing-key-file=accounts.key"
    )
    controllers = "--kubeconfig=kubeconfig --controllers=statefulset,serviceaccount --secure-port=0"
    with daemon(tmp_path, "etcd", *etcd.split()), daemon(tmp_path, "kube-apiserver", *api.split()):
        eventually(lambda: call("kubectl", "get", "--raw", "/readyz", check=False) == "ok")
        with daemon(tmp_path, "kube-controller-manager", *controllers.split()):
            eventually(lambda: call("kubectl", "get", "serviceaccount", "default", check=False))
            yield call


def start_pod(ocellus, pod, get):
    """Starts a pod as a kubelet would, with a folder as its ConfigMap and a loopback port as its address."""
    [container] = pod["spec"]["containers"]
    secret = get("secret", container["envFrom"][0]["secretRef"]["name"])["data"]
    environment = {name: base64.b64decode(value).decode() for name, value in secret.items()}
    data = f"{pod['metadata']['name']}-data"
    for variable in container["env"]:
        if "value" in variable:
            environment[variable["name"]] = variable["value"].replace("/data", data)
            continue
        label = re.fullmatch(r"metadata\.labels\['(.+)'\]", variable["valueFrom"]["fieldRef"]["fieldPath"])[1]
        environment[variable["name"]] = pod["metadata"]["labels"][label]
    [volume] = [volume for volume in pod["spec"]["volumes"] if "configMap" in volume]
    [mount] = [mount["mountPath"] for mount in container["volumeMounts"] if mount["name"] == volume["name"]]
    for name, text in get("configmap", volume["configMap"]["name"])["data"].items():
        ocellus.write(f"{pod['metadata']['name']}/{name}", text)

    address = f"127.0.0.1:{unused_port()}"
    line = re.sub(r"\$\((\w+)\)", lambda match: environment[match[1]], " ".join(container["args"]))
    line = line.replace(mount, pod["metadata"]["name"]).replace("/data", data)
    line = line.replace(f"0.0.0.0:{container['ports'][0]['containerPort']}", address)
    assert container["command"] == ["ocellus"]
    probes = [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")]
    return ocellus.start(*line.split(), env=environment), [f"http://{address}{path}" for path in probes]


@pytest.mark.long
def test_three_pods_cover_twelve_cameras_once(ocellus, cluster, new_camera):
    def get(*what):
        return json.loads(cluster("kubectl", "get", *what, "--output=json"))

    camera = new_camera().start("--password", "hunter2")
    sources = {f"gate-{number}": camera.uri(number, "admin:${PASSWORD}@") for number in range(12)}
    with Mosquitto(ocellus.folder) as broker, contextlib.ExitStack() as running:
        output = {"mqtt": {"address": f"127.0.0.1:{broker.port}", "add-empty-results": True}}
        outputs = [output, {"json": "{stream}.jsonl"}]
        site = {"sources": sources, "pipeline": [{"detect": {"model": "motion"}}], "outputs": outputs}
        ocellus.write("site.yaml", json.dumps(site))
        values = [f"--set-file=config={ocellus.folder}/site.yaml", "--set=secrets.PASSWORD=hunter2"]
        cluster("kubectl", "label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
        cluster("helm", "lint", "--strict", CHART, *values)
        cluster("helm", "install", "site", CHART, *values, "--set=replicas=3")
        eventually(lambda: len(get("pods")["items"]) == 3)

        pods = [start_pod(ocellus, pod, get) for pod in get("pods")["items"]]
        for process, _ in pods:
            running.callback(process.kill)
        assert len(get("persistentvolumeclaims")["items"]) == 3
        eventually(
            lambda: sum(each.stat().st_size > 1000 for each in ocellus.folder.glob("*-data/*.jsonl")) >= 12
        )
        for process, probes in pods:
            assert [urllib.request.urlopen(probe).status for probe in probes] == [200] * 3
            process.terminate()
        summaries = [process.communicate(timeout=120)[1] for process, _ in pods]
        assert [process.returncode for process, _ in pods] == [0] * 3
        copies = collections.Counter((line["stream"], line["frame"]) for _, line in broker.received())
    assert set(copies.values()) == {1}
    assert {stream for stream, _ in copies} == sources.keys()
    served = [re.findall(r"^(gate-\d+): \d+ frames", summary, re.MULTILINE) for summary in summaries]
    assert all(served)
    assert sorted(name for names in served for name in names) == sorted(sources)

    token = get("secret", "site-ocellus")["data"]["OCELLUS_HTTP_TOKEN"]
    cluster("helm", "upgrade", "site", CHART, "--reuse-values", "--set=replicas=4")
    assert get("secret", "site-ocellus")["data"]["OCELLUS_HTTP_TOKEN"] == token
    cluster("helm", "install", "plain", CHART, values[0], "--set=existingSecret=own")
