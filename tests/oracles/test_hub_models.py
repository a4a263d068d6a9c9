"""Compares Ocellus with transformers, timm and torchvision themselves. Five models are downloaded by name."""

import json

import numpy as np
import pytest
from folder_support import REGRESSION, assert_input, detections, echo, run_step, texture, write_folder
from hub_support import answers, export, exported_folder, sample_frames
from PIL import Image

pytestmark = pytest.mark.long


@pytest.fixture
def compare(ocellus, data):
    """A function that gives our lines and the framework's answers for 45 frames of three clips."""

    def both(step, name, pixels, **more):
        clips, pictures = sample_frames(data, ocellus.folder, pixels)
        lines = [
            line for clip in clips for line in run_step(ocellus, step, exported_folder(name), clip, **more)
        ]
        assert len(lines) == 45
        return zip(lines, answers(name, pictures), strict=True)

    return both


@pytest.mark.parametrize("pixels", ["rgb", "yuv"])
@pytest.mark.parametrize(
    "name", ["timm/resnet18.a1_in1k", "microsoft/resnet-50", "google/vit-base-patch16-224"]
)
def test_classifiers_give_their_frameworks_top_class(compare, name, pixels):
    agreeing = sum(line["answer"]["label_id"] == theirs for line, theirs in compare("classify", name, pixels))
    print(f"{name}: {agreeing} of 45")
    assert agreeing >= 44


@pytest.mark.parametrize("pixels", ["rgb", "yuv"])
def test_dinov2_gives_its_embedding(compare, pixels):
    pairs = compare("classify", "facebook/dinov2-small", pixels)
    cosines = [np.dot(line["answer"]["embedding"], theirs) / np.linalg.norm(theirs) for line, theirs in pairs]
    print(f"least cosine: {min(cosines):.5f}")
    assert min(cosines) >= 0.995


def test_detr_gives_its_boxes(compare):
    """Each box above the threshold of 0.5, on either side, is also found by the other."""
    differences = []
    for line, rows in compare("detect", "facebook/detr-resnet-50", "rgb", threshold=0.2):
        ours, theirs = detections(line), np.reshape(rows, (-1, 6))
        theirs[:, :4] = theirs[:, :4].clip(0, [line["resolution"]["width"], line["resolution"]["height"]] * 2)
        for these, others in ((ours, theirs), (theirs, ours)):
            for row in these[these[:, 4] > 0.5]:
                same = others[others[:, 5] == row[5]]
                differences.append(np.abs(same[np.abs(same[:, :4] - row[:4]).max(axis=1).argmin()] - row))
    worst = np.max(differences, axis=0)
    print(
        f"{len(differences) // 2} boxes; corners within {worst[:4].max():.2f}, scores within {worst[4]:.4f}"
    )
    assert len(differences) > 200
    assert worst[:4].max() < 2
    assert worst[4] <= 0.02


STEP = 997
PROCESSORS = (
    "ViT DeiT Beit Bit CLIP Siglip ConvNext MobileNetV1 MobileNetV2 MobileViT EfficientNet DPT Levit "
    "PoolFormer Pvt DINOv3ViT Segformer Detr ConditionalDetr DeformableDetr Yolos RfDetr RTDetr"
)
PADDED = {
    "size": {"max_height": 200, "max_width": 200},
    "pad_size": {"height": 200, "width": 200},
    "do_pad": True,
}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *[(name, {}) for name in PROCESSORS.split()],
        ("ConvNext", {"size": 224, "crop_pct": 0.9}),
        ("EfficientNet", {"size": 224, "resample": 0, "rescale_offset": True, "rescale_factor": 1 / 127.5}),
        ("MobileViT", {"size": 288, "crop_size": 256, "do_normalize": True}),
        ("ViT", {"do_resize": False, "do_rescale": False}),
        ("Detr", {"size": 200, "max_size": 250}),
        ("Detr", PADDED),
    ],
)
def test_image_processors(ocellus, name, settings):
    """Both a file with only these settings, and the one that transformers writes with all of its own."""
    import transformers

    picture = texture(480, 300)
    processor = getattr(transformers, f"{name}ImageProcessor")(**settings)
    expected = processor(images=picture, return_tensors="np")["pixel_values"][0]
    # The framework rounds to whole levels twice. Two plain pictures tell the size of a level.
    dark, light = (
        processor(images=Image.new("RGB", (480, 300), (v, v, v)))["pixel_values"][0] for v in (0, 1)
    )
    tolerance = 1.3 * float((light - dark).max())
    for saved in (
        settings | {"image_processor_type": f"{name}ImageProcessor"},
        json.loads(processor.to_json_string()),
    ):
        [line] = run_step(ocellus, "classify", write_folder(ocellus, echo(STEP), REGRESSION, saved), picture)
        assert_input(line, expected, tolerance, STEP)


@pytest.mark.parametrize(("size", "resample"), [((40, 50), 2), ((40, 50), 3), ((17, 13), 2), ((17, 13), 3)])
def test_values_round_as_in_transformers(ocellus, size, resample):
    import transformers

    settings = {"size": size, "resample": resample, "do_rescale": False, "do_normalize": False}
    expected = transformers.ViTImageProcessor(**settings)(images=texture(36, 32), return_tensors="np")[
        "pixel_values"
    ][0]
    folder = write_folder(ocellus, echo(), REGRESSION | {"model_type": "vit"}, settings)
    assert_input(run_step(ocellus, "classify", folder, texture(36, 32))[0], expected, 0)


@pytest.mark.parametrize("size", [(480, 300), (201, 333)])
@pytest.mark.parametrize("input_size", [(3, 224, 224), (3, 128, 96)])
@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_timms_crop_modes(ocellus, mode, input_size, size):
    import timm

    config = {"input_size": input_size, "crop_mode": mode, "crop_pct": 0.95}
    expected = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=config))(
        texture(*size)
    )
    folder = write_folder(ocellus, echo(97), REGRESSION | {"architecture": "any", "pretrained_cfg": config})
    assert_input(run_step(ocellus, "classify", folder, texture(*size))[0], expected.numpy(), 1.3 / 57, 97)


def tiny_model(name):
    """Returns an untrained model of transformers, and its image processor."""
    import transformers as hf

    resnet = {
        "embedding_size": 8,
        "hidden_sizes": [8, 8, 16, 16],
        "depths": [1, 1, 1, 1],
        "initializer_range": 0.2,
    }
    vit = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 16,
        "initializer_range": 0.2,
    }
    detr = {
        "d_model": 32,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "encoder_ffn_dim": 16,
        "decoder_ffn_dim": 16,
        "num_queries": 8,
        "num_labels": 3,
    }
    free = {"size": {"shortest_edge": 64, "longest_edge": 128}}
    square = {"size": {"height": 64, "width": 64}}
    if name in ("Detr", "ConditionalDetr"):
        backbone = hf.ResNetConfig(**resnet, out_features=["stage4"])
        config = getattr(hf, f"{name}Config")(backbone_config=backbone, init_std=0.2, **detr)
        return getattr(hf, f"{name}ForObjectDetection")(config), getattr(hf, f"{name}ImageProcessor")(**free)
    if name == "RTDetr":
        backbone = hf.RTDetrResNetConfig(**resnet, out_indices=[2, 3, 4])
        config = hf.RTDetrConfig(
            backbone_config=backbone,
            encoder_in_channels=[8, 16, 16],
            encoder_hidden_dim=32,
            decoder_in_channels=[32] * 3,
            **detr,
        )
        return hf.RTDetrForObjectDetection(config), hf.RTDetrImageProcessor(**square)
    if name == "Yolos":
        config = hf.YolosConfig(image_size=[64, 96], num_detection_tokens=8, num_labels=3, **vit)
        return hf.YolosForObjectDetection(config), hf.YolosImageProcessor(**free)
    if name == "Segformer":
        config = hf.SegformerConfig(
            depths=[1] * 4,
            hidden_sizes=[8] * 4,
            num_attention_heads=[1] * 4,
            decoder_hidden_size=8,
            num_labels=4,
            initializer_range=0.5,
        )
        return hf.SegformerForSemanticSegmentation(config), hf.SegformerImageProcessor(**square)
    if name == "Swin":
        config = hf.SwinConfig(image_size=64, embed_dim=8, depths=[1, 1], num_heads=[1, 1], window_size=4)
        return hf.SwinModel(config), hf.ViTImageProcessor(**square)
    if name == "CLIP":
        config = hf.CLIPVisionConfig(image_size=64, projection_dim=8, **vit)
        return hf.CLIPVisionModelWithProjection(config), hf.CLIPImageProcessor(size=64, crop_size=64)
    return hf.ResNetModel(hf.ResNetConfig(**resnet)), hf.ConvNextImageProcessor(size=64)


@pytest.mark.parametrize(
    ("name", "ports"),
    [
        ("Detr", "pixel_values pixel_mask > logits pred_boxes"),
        ("ConditionalDetr", "pixel_values pixel_mask > logits pred_boxes"),
        ("RTDetr", "pixel_values > logits pred_boxes"),
        ("Yolos", "pixel_values > logits pred_boxes"),
        ("Segformer", "pixel_values > logits"),
        ("Swin", "pixel_values > last_hidden_state"),
        ("ResNet", "pixel_values > last_hidden_state"),
        ("CLIP", "pixel_values > image_embeds last_hidden_state"),
    ],
)
def test_each_task_as_transformers_saves_and_decodes_it(ocellus, name, ports):
    import torch

    torch.manual_seed(0)
    (network, processor), picture = tiny_model(name), texture(150, 100)
    network.eval().set_attn_implementation("eager")
    for part in (network, processor):
        part.save_pretrained(ocellus.folder / "net")
    inputs, outputs = (names.split() for names in ports.split(">"))
    prepared = processor(images=picture, return_tensors="pt")
    feeds = {key: prepared[key] for key in inputs}
    if name == "RTDetr":
        # With its initial weights every proposal has the same score, and the best ones are anyone's choice.
        with torch.no_grad():
            for weights in network.parameters():
                weights += 0.1 * torch.randn_like(weights)
    export(network, feeds, outputs, ocellus.folder / "net/model.onnx")
    with torch.no_grad():
        theirs = network(**feeds)

    if "pred_boxes" in outputs:
        found = processor.post_process_object_detection(theirs, 0.05, [(100, 150)])[0]
        expected = np.column_stack(
            [found["boxes"].numpy().clip(0, [150, 100] * 2), found["scores"], found["labels"]]
        )
        ours = detections(run_step(ocellus, "detect", "net", picture, threshold=0.05)[0])
        assert len(ours) == len(expected) >= 4
        distances = (np.abs(ours[:, None] - expected) * [1, 1, 1, 1, 100, 100]).max(axis=2)
        assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 0.3
    elif "logits" in outputs:
        runs = run_step(ocellus, "classify", "net", picture, **{"attribute-name": None})[0]["mask"]["runs"]
        expected = processor.post_process_semantic_segmentation(theirs)[0].numpy().ravel()
        assert len(set(expected)) > 1
        assert (np.repeat(runs[::2], runs[1::2]) == expected).mean() > 0.98
    else:
        expected = theirs["image_embeds" if name == "CLIP" else "pooler_output"].numpy().ravel()
        ours = run_step(ocellus, "classify", "net", picture)[0]["answer"]["embedding"]
        np.testing.assert_allclose(ours, expected / np.linalg.norm(expected), atol=2e-3)


def torchvision_detector(name):
    import torch
    from torchvision.models import detection

    backbone = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 8, 8), torch.nn.ReLU())
    backbone.out_channels = 8
    anchors = detection.anchor_utils.AnchorGenerator(((16, 48),), ((0.5, 1.0),))
    regions = {
        "rpn_anchor_generator": anchors,
        "box_score_thresh": 0,
        "box_detections_per_img": 5,
        "rpn_post_nms_top_n_test": 10,
    }
    if name == "ssd":
        backbone.out_channels = [8]
        boxes = detection.anchor_utils.DefaultBoxGenerator([[2]])
        return detection.ssd.SSD(
            backbone,
            boxes,
            (64, 64),
            91,
            [0.5] * 3,
            [0.5] * 3,
            score_thresh=0,
            topk_candidates=2,
            detections_per_img=5,
        )
    if name == "retinanet":
        return detection.RetinaNet(
            backbone,
            91,
            96,
            128,
            anchor_generator=anchors,
            score_thresh=0,
            detections_per_img=5,
            topk_candidates=20,
        )
    if name == "keypoint-rcnn":
        head = detection.keypoint_rcnn.KeypointRCNNHeads(8, [8])
        predictor = detection.keypoint_rcnn.KeypointRCNNPredictor(8, 17)
        return detection.KeypointRCNN(
            backbone, 2, 96, 128, keypoint_head=head, keypoint_predictor=predictor, **regions
        )
    return {"faster-rcnn": detection.FasterRCNN, "mask-rcnn": detection.MaskRCNN}[name](
        backbone, 91, 96, 128, **regions
    )


@pytest.mark.parametrize("name", ["ssd", "retinanet", "faster-rcnn", "mask-rcnn", "keypoint-rcnn"])
def test_torchvisions_detectors(ocellus, name):
    import torch
    import torchvision

    torch.manual_seed(1)
    network, picture = torchvision_detector(name).eval(), texture(120, 90)
    if name == "retinanet":
        # Its initial weights give every box the same score.
        for layer in network.head.classification_head.modules():
            if isinstance(layer, torch.nn.Conv2d):
                torch.nn.init.normal_(layer.weight, std=0.2)
    image = torchvision.transforms.functional.to_tensor(picture)
    example = (image[None],) if name == "ssd" else ([image],)
    free = {"dynamic_axes": {"image": {1: "h", 2: "w"}}} if name == "faster-rcnn" else {}
    torch.onnx.export(
        network,
        example,
        ocellus.folder / "m.onnx",
        input_names=["image"],
        opset_version=11,
        dynamo=False,
        **free,
    )
    theirs = {key: value.detach().numpy() for key, value in network([image])[0].items()}
    [line] = run_step(ocellus, "detect", "m.onnx", picture, threshold=0.001)
    assert len(theirs["boxes"]) == 5
    np.testing.assert_allclose(
        detections(line), np.column_stack([theirs[key] for key in ("boxes", "scores", "labels")]), atol=0.01
    )
    names = torchvision.models.detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"]
    for index, found in enumerate(line["objects"]):
        if name == "keypoint-rcnn":
            np.testing.assert_allclose(
                [[point["x"], point["y"]] for point in found["keypoints"]],
                theirs["keypoints"][index, :, :2].clip(0, [120, 90]),
                atol=0.01,
            )
            continue
        assert found["roi_type"] == names[theirs["labels"][index]].strip("_")
        if name == "mask-rcnn":
            x, y, w, h, runs = (found["mask"][key] for key in ("x", "y", "columns", "rows", "runs"))
            expected = theirs["masks"][index, 0, round(y) : round(y) + h, round(x) : round(x) + w] > 0.5
            assert (np.repeat(runs[::2], runs[1::2]) == expected.ravel()).mean() > 0.99
