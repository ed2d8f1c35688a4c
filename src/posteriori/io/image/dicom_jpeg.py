"""A plugin that lets pydicom decode lossless JPEG, 12-bit JPEG and JPEG-LS with imagecodecs."""

from contextlib import suppress

from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

SYNTAXES = uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1, *uid.JPEGLSTransferSyntaxes
DECODER_DEPENDENCIES = dict.fromkeys(SYNTAXES, ("imagecodecs",))


def register() -> None:
    for syntax in SYNTAXES:
        with suppress(ValueError):  # it has the plugin already
            get_decoder(syntax).add_plugin("posteriori", (__name__, "decode"))


def is_available(syntax: str) -> bool:
    return syntax in SYNTAXES


def decode(frame: bytes, runner: DecodeRunner) -> bytearray:
    import imagecodecs

    if runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        values = imagecodecs.jpegls_decode(frame)
    else:
        # With the same space on both sides nothing is converted, which pydicom does by the file's own account.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        values = imagecodecs.jpeg8_decode(frame, colorspace=space, outcolorspace=space)
    runner.set_option("planar_configuration", 0)
    return bytearray(values.astype(f"<u{runner.bits_allocated // 8}").tobytes())
