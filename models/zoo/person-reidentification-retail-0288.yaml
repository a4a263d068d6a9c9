version: 1
description: Embeddings of people, which keep their track ids through crowds
license: Apache-2.0 (Intel)
model: person-reidentification-retail-0288.xml
download:
  - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1/person-reidentification-retail-0288/FP16/person-reidentification-retail-0288.xml
    sha256: 0d5021c772e603dce69d9ef2e326ecf0a43234cc8b4c5bb5e8aa566f090bdb51
  - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1/person-reidentification-retail-0288/FP16/person-reidentification-retail-0288.bin
    sha256: 08e24c2f1dd976ff8e1f667b93db2950ac8db8da09e163e1ca6463b82d1dbc42
input: {color: BGR, resize: stretch, mean: 0, scale: 1}
decoder: {type: embedding}
