"""Pictures as inputs, against Pillow."""

import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

MEAN = np.array([0.485, 0.456, 0.406])
STD = np.array([0.229, 0.224, 0.225])
ORIENTATION_TAG = 0x0112


def noise(width=37, height=23):
    return Image.fromarray(np.random.default_rng(1).integers(0, 256, (height, width, 3), np.uint8))


def saved(work, picture, kind="PNG", **options):
    """The name has no extension, so only the content tells the format."""
    path = work.path("")
    picture.save(path, kind, **options)
    return path


def pixels(work, file, *arguments, size=("h", "w"), channels=3):
    shape = [1, *size, channels]
    return work.received(file, shape, *arguments, dtype=np.uint8)[0].astype(int)


def as_pillow_shows(file):
    return np.asarray(ImageOps.exif_transpose(Image.open(file)).convert("RGB"))


def assert_rounded_alike(actual, expected):
    """Pillow's weights are in fixed point, so a few samples round the other way."""
    assert_allclose(actual, np.asarray(expected), atol=1)
    assert np.mean(actual != np.asarray(expected)) < 0.05


def assert_resized_alike(actual, picture, size, box=None):
    """Which axis Pillow filters first depends on its version and the sizes; Tenon's is fixed."""
    assert_allclose(actual, np.asarray(picture.resize(size, Image.BILINEAR).crop(box)), atol=1)
    across = picture.resize((size[0], picture.height), Image.BILINEAR)
    assert_rounded_alike(actual, across.resize(size, Image.BILINEAR).crop(box))


def handmade_png(width, height, depth, colour_type, interlace, rows):
    def chunk(kind, data):
        checksum = zlib.crc32(kind + data)
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlace)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {}),
        ("L", {}),
        ("1", {}),
        ("P", {}),
        ("P", {"bits": 4}),
        ("P", {"transparency": 0}),
        ("RGB", {"transparency": (1, 2, 3)}),
        ("LA", {}),
        ("RGBA", {}),
    ],
)
def test_each_kind_of_png_gives_pillows_pixels(work, mode, options):
    picture = noise().quantize(16) if mode == "P" else noise().convert(mode)
    if mode.endswith("A"):
        picture.putalpha(noise().getchannel("G"))
    file = saved(work, picture, **options)
    assert_array_equal(pixels(work, file), as_pillow_shows(file))


def test_an_interlaced_png_is_put_together(work):
    array = np.asarray(noise())
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [row for y, x, dy, dx in [*passes, (1, 0, 2, 1)] for row in array[y::dy, x::dx]]
    file = work.file(handmade_png(37, 23, 8, 2, 1, rows))
    assert_array_equal(as_pillow_shows(file), array)
    assert_array_equal(pixels(work, file), array)


@pytest.mark.parametrize(("colour_type", "channels"), [(0, 1), (2, 3), (6, 4)])
def test_a_16_bit_png_keeps_all_its_bits(work, colour_type, channels):
    array = np.random.default_rng(2).integers(0, 65536, (5, 7, channels)).astype(">u2")
    file = work.file(handmade_png(7, 5, 16, colour_type, 0, array))
    received = work.received(file, [1, "h", "w", min(channels, 3)], "--mean", 0, "--std", 1)
    assert_allclose(received[0], array[..., :3] / 65535, rtol=1e-6)
    assert_array_equal(
        pixels(work, file, channels=min(channels, 3)), np.round(array[..., :3] / 257)
    )


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {}),
        ("RGB", {"progressive": True}),
        ("RGB", {"subsampling": 0}),
        ("L", {}),
        ("CMYK", {}),
    ],
)
def test_each_kind_of_jpeg_gives_pillows_pixels(work, mode, options):
    picture = noise().convert(mode)
    if mode == "CMYK":
        picture = Image.merge(mode, [*picture.split()[:3], noise().convert("L")])
    file = saved(work, picture, "JPEG", **options)
    assert_allclose(pixels(work, file), as_pillow_shows(file), atol=1)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("kind", "byte_order"), [("JPEG", ">"), ("JPEG", "<"), ("PNG", ">")])
def test_a_picture_is_turned_as_its_exif_data_says(work, orientation, kind, byte_order):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[0x010F] = "A camera's maker"
    exif[ORIENTATION_TAG] = orientation
    file = saved(work, noise(), kind, exif=exif)
    assert_allclose(pixels(work, file), as_pillow_shows(file), atol=1)


def test_damaged_exif_data_leaves_the_picture_as_stored(work):
    file = saved(work, noise(), "JPEG", exif=b"Exif\0\0MM\0*\xff\xff\xff\xf0")
    assert pixels(work, file).shape == (23, 37, 3)


@pytest.mark.parametrize(
    ("size", "resized", "corner"),
    [
        ((451, 300), (384, 256), (80, 16)),
        ((300, 452), (256, 385), (16, 80)),
        ((31, 20), (396, 256), (86, 16)),
    ],
)
def test_the_default_is_imagenets_resize_crop_and_normalisation(work, size, resized, corner):
    picture = noise(*size)
    left, top = corner
    received = work.received(saved(work, picture), [1, 3, 224, 224])
    restored = (received[0].transpose(1, 2, 0) * STD + MEAN) * 255
    assert_allclose(restored, np.round(restored), atol=1e-3)
    assert_resized_alike(np.round(restored), picture, resized, (left, top, left + 224, top + 224))


@pytest.mark.parametrize("size", [(5, 9), (23, 37), (61, 100), (2, 80)])
def test_stretching_matches_pillow(work, size):
    received = pixels(work, saved(work, noise()), "--resize", "stretch", size=size)
    assert_resized_alike(received, noise(), size[::-1])


def test_a_crop_fraction_of_one_keeps_the_whole_shorter_side(work):
    received = pixels(work, saved(work, noise()), "--crop-fraction", 1, size=(23, 23))
    assert_array_equal(received, np.asarray(noise())[:, 7:30])


def test_a_sliver_of_a_picture_is_cropped_without_being_enlarged_whole(work):
    file = saved(work, Image.new("RGB", (1, 60000), (9, 8, 7)))
    assert_array_equal(pixels(work, file, size=(224, 224)), np.full((224, 224, 3), (9, 8, 7)))


def test_given_normalisation_is_in_the_inputs_channel_order(work):
    options = ["--bgr", "--scale", "1/2", "--mean", "104,117,-123", "--std", "2"]
    received = work.received(saved(work, noise()), [1, "h", "w", 3], *options)
    expected = (np.asarray(noise())[..., ::-1] / 2 - [104, 117, -123]) / 2
    assert_allclose(received[0], expected, rtol=1e-6)


def test_the_default_normalisation_follows_its_colours_in_bgr(work):
    received = work.received(saved(work, noise()), [1, "h", "w", 3], "--bgr")
    assert_allclose(received[0, ..., ::-1], (np.asarray(noise()) / 255 - MEAN) / STD, atol=1e-6)


def test_a_one_channel_input_gets_the_luma(work):
    received = work.received(saved(work, noise()), [1, 1, "h", "w"], dtype=np.uint8)
    assert_rounded_alike(received[0, 0].astype(int), noise().convert("L"))


@pytest.mark.parametrize(
    ("declared", "arguments", "shape", "words"),
    [
        (["n", 3, "h", "w"], [], [1, 3, 23, 37], "its own size"),
        (["n", "c", "h", "w"], [], [1, 3, 23, 37], "a batch of 1"),
        (None, [], [1, 3, 23, 37], "its own size"),
        (["n", 3, 46, "w"], [], [1, 3, 46, 74], "in proportion"),
        (["n", 3, "h", "w"], ["--shape", "x=2,3,8,10"], [2, 3, 8, 10], "a batch of 2"),
        ([8, 8, 3], [], [8, 8, 3], "central 8x8"),
    ],
)
def test_open_extents_are_chosen_and_reported(work, declared, arguments, shape, words):
    file = saved(work, noise())
    report = work.tenon.json("run", work.identity(declared), "-i", file, *arguments)
    assert report["outputs"][0]["shape"] == shape
    assert words in " ".join(report["inputs"][0]["notes"])


def test_each_item_of_a_batch_gets_the_picture(work):
    received = work.received(saved(work, noise()), [2, 3, "h", "w"], dtype=np.uint8)
    assert_array_equal(received, [np.asarray(noise()).transpose(2, 0, 1)] * 2)


@pytest.mark.parametrize(
    ("shape", "dtype", "arguments", "words"),
    [
        ([1, 784], "f4", [], "the input is 1x784"),
        ([1, 5, 8, 8], "f4", [], "1 or 3 channels"),
        ([1, 3, 8, 8], "i8", [], "takes int64"),
        ([1, 3, 8, 8], "u1", ["--mean", "0.5"], "leave out"),
        ([1, 1, 8, 8], "f4", ["--mean", "1,2,3"], "give one value"),
        ([1, 3, "h", "w"], "f4", ["--shape", "x=1,3,900000,900000"], "megapixels"),
    ],
)
def test_an_input_that_cannot_take_the_picture_says_why(work, shape, dtype, arguments, words):
    assert words in work.refusal(saved(work, noise()), shape, *arguments, dtype=dtype)


@pytest.mark.parametrize("kind", ["GIF", "BMP", "TIFF", "WebP"])
def test_another_picture_format_is_named(work, kind):
    assert f"a {kind} picture" in work.refusal(saved(work, noise(), kind), [1, 3, 8, 8])


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.95])
def test_a_truncated_picture_is_refused(work, kind, kept):
    content = saved(work, noise(), kind).read_bytes()
    assert "truncated" in work.refusal(work.file(content[: int(len(content) * kept)]), [1, 3, 8, 8])


def test_a_picture_over_the_size_limit_is_refused(work):
    png = handmade_png(60000, 60000, 8, 2, 0, [])
    jpeg = bytearray(saved(work, noise(), "JPEG").read_bytes())
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 60000, 60000)
    for content in (png, jpeg):
        assert "60000x60000 is over the limit" in work.refusal(work.file(content), [1, 3, 8, 8])


@pytest.mark.parametrize(
    ("kind", "options"), [("PNG", {}), ("JPEG", {}), ("JPEG", {"progressive": True})]
)
def test_damage_never_crashes_the_decoder(work, kind, options):
    original = np.fromfile(saved(work, noise(), kind, **options), np.uint8)
    model = work.identity([1, 3, 8, 8])
    random = np.random.default_rng(3)
    statuses = set()
    for _ in range(25):
        damaged = original.copy()
        damaged[random.integers(4, len(damaged), 3)] = random.integers(0, 256, 3)
        file = work.file(damaged.tobytes())
        statuses.add(work.tenon("run", model, "-i", file, status=None).returncode)
    assert {1} <= statuses <= {0, 1}
