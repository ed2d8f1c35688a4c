"""Features from a vision transformer: a tiny one with random weights, and DINOv2 where it may be downloaded."""

import shutil
import subprocess
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from synthetic import read_raster, write_transformer

import posteriori as po
from posteriori.spatial import transformer
from posteriori.spatial.block import Block, as_rows

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")


def tissue(seed, shape=(150, 190)):
    """Darker, grainier blobs on pink, and their mask."""
    rng = np.random.default_rng(seed)
    mask = ndimage.gaussian_filter(rng.normal(size=shape), 14) > 0
    colours = rng.normal(
        np.where(mask[..., None], [170, 120, 170], [185, 135, 175]), 8 + 14 * mask[..., None]
    )
    return colours.clip(0, 255).astype(np.uint8), mask.astype(np.uint8)


def write_tissue(folder, count, convert=lambda image: image):
    for part in "images", "masks":
        (folder / part).mkdir()
    for seed in range(count):
        image, mask = tissue(seed)
        Image.fromarray(convert(image)).save(folder / f"images/{seed}.png")
        Image.fromarray(mask).save(folder / f"masks/{seed}.png")
    return folder / "images", folder / "masks"


@pytest.fixture(scope="module")
def trained(tiny_encoder, tmp_path_factory):
    """A model that has the encoder's features alone, and an image that it has not seen."""
    folder = tmp_path_factory.mktemp("encoded")
    options = dict(method="pooled", features=False)
    model = po.train(*write_tissue(folder, 4), encoder=tiny_encoder, **options)
    Image.fromarray(tissue(9)[0]).save(folder / "new.png")
    return model, folder / "new.png"


def features_of(encoder, image):
    features = np.empty((len(encoder.names), *image.shape[:2]), np.float32)
    block = Block(as_rows(image.transpose(2, 0, 1)), None, image.shape[:2])
    encoder.fill(block, block.around(0)[0], features)
    return features


def test_features_are_the_models_own_tokens_projected_and_enlarged(trained, tiny_encoder):
    import torch
    from transformers import AutoModel

    encoder, image = trained[0].context.encoder, tissue(9, (64, 80))[0]
    network = AutoModel.from_pretrained(tiny_encoder).eval()
    pixels = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        output = network(torch.tensor(pixels).float().permute(2, 0, 1)[None], output_hidden_states=True)
        tokens = torch.cat([network.layernorm(output.hidden_states[3]), output.last_hidden_state], 2)[0, 1:]
    patches = torch.tensor((tokens.numpy() - encoder.centre) @ encoder.components.T).T.reshape(1, -1, 8, 10)
    expected = torch.nn.functional.interpolate(patches, (64, 80), mode="bilinear")[0]
    np.testing.assert_allclose(features_of(encoder, image), expected, atol=5e-3)


def test_neither_windows_nor_threads_change_a_bit(trained, tmp_path):
    found = []
    for size, threads in (1000, 1), (50, 1), (33, 2):
        outputs = dict(output=tmp_path / "map.tif", probabilities=tmp_path / "p.tif", overwrite=True)
        po.classify(*trained, window_size=size, threads=threads, **outputs)
        found.append(read_raster(tmp_path / "p.tif"))
    np.testing.assert_array_equal(found[1:], [found[0]] * 2)
    assert np.mean(read_raster(tmp_path / "map.tif") == tissue(9)[1]) > 0.8


def test_arrays_give_the_map_of_the_file(trained, tmp_path):
    po.classify(*trained, tmp_path / "map.tif")
    planes = tissue(9)[0].transpose(2, 0, 1)
    for array in planes, da.from_array(planes, chunks=(3, 64, 70)):
        np.testing.assert_array_equal(
            po.classify(trained[0], array), read_raster(tmp_path / "map.tif").squeeze()
        )


def test_features_have_no_step_where_tiles_meet(trained):
    features = features_of(trained[0].context.encoder, tissue(9, (96, 400))[0])
    steps = np.abs(np.diff(features, axis=2)).mean(axis=(0, 1))
    assert steps.max() < 2 * np.median(steps)


def test_held_out_maps_do_not_depend_on_the_windows(tiny_encoder, tmp_path, monkeypatch):
    images, masks = write_tissue(tmp_path, 4)
    options = dict(method="pooled", encoder=tiny_encoder, smooth=2)
    whole = po.train(images, masks, **options).summary["dice"]["each"]
    monkeypatch.setattr("posteriori.data.scenes.HALO_SIDE", 64)  # each halo then covers its whole image
    np.testing.assert_allclose(po.train(images, masks, **options).summary["dice"]["each"], whole, atol=0.01)


def test_training_encodes_each_tile_once(tiny_encoder, tmp_path, monkeypatch):
    seen, tokens = [], transformer.Transformer.tokens
    transformer.load(tiny_encoder)
    monkeypatch.setattr(
        transformer.Transformer,
        "tokens",
        lambda self, pixels: seen.append(pixels.tobytes()) or tokens(self, pixels),
    )
    monkeypatch.setattr("posteriori.training.encoding.MOST_PATCHES", 600)  # the rest come after the sample
    model = po.train(*write_tissue(tmp_path, 4), encoder=tiny_encoder, report=tmp_path / "report.html")
    assert model.context.scales and model.rule.cutoff
    assert "features from the encoder" in (tmp_path / "report.html").read_text()
    assert len(seen) == len(set(seen)) == 4 * 2 * 3


@pytest.mark.parametrize("gain", [1, 200])
def test_grey_images_of_8_and_16_bits(tiny_encoder, tmp_path, gain):
    def grey(image):
        return image[..., 1].astype(np.uint16) * gain if gain > 1 else image[..., 1]

    model = po.train(*write_tissue(tmp_path, 4, grey), method="pooled", features=False, encoder=tiny_encoder)
    image, mask = tissue(9)
    by_value = max(np.mean((image[..., 1] < level) == mask) for level in range(100, 150))
    assert np.mean(po.classify(model, grey(image)[None]) == mask) > by_value + 0.1


def test_other_weights_are_refused_and_moved_ones_found(tiny_encoder, tmp_path, run):
    shutil.copytree(tiny_encoder, tmp_path / "first")
    images, masks = write_tissue(tmp_path, 2)
    model = tmp_path / "model.json"
    po.train(images, masks, method="pooled", features=False, encoder=tmp_path / "first", output=model)
    (tmp_path / "first").rename(tmp_path / "moved")
    classify = "classify", model, images / "0.png", "-o", tmp_path / "map.png"
    assert "is not on this machine. Give --encoder its folder" in " ".join(run(*classify).err.split())
    other = write_transformer(tmp_path / "other", seed=1)
    assert "not those that the model was trained with" in " ".join(
        run(*classify, "--encoder", other).err.split()
    )
    assert not (tmp_path / "map.png").exists()
    assert run(*classify, "--encoder", tmp_path / "moved").code == 0


def test_the_configuration_of_the_training_holds(trained, tiny_encoder, tmp_path):
    model, image = trained[0], tissue(9)[0].transpose(2, 0, 1)
    coloured, cut = (shutil.copytree(tiny_encoder, tmp_path / name) for name in ("coloured", "cut"))
    (coloured / "preprocessor_config.json").write_text('{"image_mean": 0.1, "image_std": 0.9}')
    np.testing.assert_array_equal(po.classify(model, image, encoder=coloured), po.classify(model, image))
    config = cut / "config.json"
    config.write_text(config.read_text().replace('"num_attention_heads": 2', '"num_attention_heads": 8'))
    with pytest.raises(po.InputError, match="gives other features"):
        model.with_encoder(cut)


def test_a_model_file_holds_no_full_path(trained, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained[0].save("far.json")
    assert po.load("far.json").context.encoder.name == tiny_encoder.name
    trained[0].with_encoder(shutil.copytree(tiny_encoder, tmp_path / "weights/tiny")).save("near.json")
    assert po.load("near.json").context.encoder.name == "weights/tiny"
    assert po.classify("near.json", trained[1], "map.png")["classes"]


def test_a_model_file_alone_downloads_nothing(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: pytest.fail("it downloads"))
    trained[0].save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text().replace('"digest"', '"revision": "abc", "digest"')
    text = text.replace(Path(trained[0].context.encoder.name).name, "lab/model")
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(po.InputError, match="lab/model to download it"):
        po.classify(tmp_path / "model.json", trained[1], tmp_path / "map.png")


def test_pickled_weights_and_custom_code_are_not_run(tiny_encoder, tmp_path):
    images, masks = write_tissue(tmp_path, 2)
    pickled, custom = (shutil.copytree(tiny_encoder, tmp_path / name) for name in ("pickled", "custom"))
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    with pytest.raises(po.InputError, match="safetensors"):
        po.train(images, masks, encoder=pickled)
    (custom / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (custom / "config.json").write_text(
        '{"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}'
    )
    with pytest.raises(po.InputError, match="without custom code"):
        po.train(images, masks, encoder=custom)
    assert not (tmp_path / "ran").exists()


def test_without_the_extra_the_message_names_it(tmp_path, monkeypatch):
    monkeypatch.setattr(transformer, "find_spec", lambda name: None)
    with pytest.raises(po.InputError, match="needs the extra 'encoder'"):
        po.train(*write_tissue(tmp_path, 2), encoder="dinov2")


def test_nothing_imports_pytorch_otherwise(tmp_path):
    program = (
        "import sys, posteriori as po\n"
        "po.classify(po.train('images', 'masks', method='pooled', features=True), 'images', 'maps')\n"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    write_tissue(tmp_path, 2)
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_dinov2_tells_shapes_of_the_same_colours_apart(dinov2, tmp_path, run):
    def picture(seed):
        """Stripes beside squares. Both are half dark, so colour says nothing."""
        rng, (rows, columns) = np.random.default_rng(seed), np.indices((168, 168))
        mask = (columns if seed % 2 else rows) > rng.integers(50, 120)
        dark = (columns // 7 + np.where(mask, rows // 7, 0)) % 2
        return rng.normal(90 + 70 * dark[..., None], 8, (168, 168, 3)).astype(np.uint8), mask.astype(np.uint8)

    for part in "images", "masks":
        (tmp_path / part).mkdir()
    for seed in range(4):
        for part, values in zip(["images", "masks"], picture(seed), strict=True):
            Image.fromarray(values).save(tmp_path / part / f"{seed}.png")
    model, options = tmp_path / "model.json", ["--encoder", dinov2, "--no-features"]
    assert run("train", tmp_path / "images", "--labels", tmp_path / "masks", "-o", model, *options).code == 0
    assert po.load(model).context.encoder.name == "facebook/dinov2-small"
    image, mask = picture(9)
    assert np.mean(po.classify(model, image.transpose(2, 0, 1)) == mask) > 0.93
