"""Two voices and Whisper run whole, at several lengths."""

import exports
import huggingface_hub
import numpy
import onnx
import pytest
from real_models import assert_runs_whole, distance, on_both_backends, whole_on_clatch
from sessions import groups_of, on_clatch, on_host

TOLERANCE = 1e-4
# The CPU provider's own waveforms differ by up to 1.1e-4 between its levels of optimisation.
PIPER_TOLERANCE = 4e-4
PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"
pytestmark = on_both_backends


def test_piper(device, rng):
    def sentence(length):
        noise, pace, duration_noise = 0, 1, 0
        return {
            "input": rng.integers(14, 60, (1, length)),
            "input_lengths": numpy.array([length]),
            "scales": numpy.array([noise, pace, duration_noise], numpy.float32),
        }

    runs = map(sentence, (12, 31, 3))
    assert_runs_whole(huggingface_hub.hf_hub_download(*PIPER), device, runs, PIPER_TOLERANCE)


def kokoro_with_taps():
    """Also gives the pitch, the features that enter the vocoder, and both ends of its STFT."""
    model = onnx.load(huggingface_hub.hf_hub_download(*KOKORO))
    nodes = {node.name: node for node in model.graph.node}
    stft = nodes["/decoder/decoder/generator/STFT"]
    pitch = nodes["/encoder/F0_proj/Conv"].output[0]
    features = nodes["/decoder/decoder/generator/ups.0/ConvTranspose"].input[0]
    model.graph.output.extend(map(floats, [pitch, features, stft.input[0], stft.output[0]]))
    return model, stft


def floats(name):
    return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)


def test_kokoro(device, rng):
    """The phase of a silent frequency is unstable, so after its own STFT the CPU provider goes on
    from Clatch's spectrum."""
    model, stft = kokoro_with_taps()
    session = on_clatch(model, alone=False, device=device)
    assert 1 <= len(groups_of(session)) <= 3
    given = stft.output[0]
    model.graph.input.append(floats(given))
    stft.output[0] = model.graph.output[-1].name = "own_spectrum"
    reference = on_host(model)
    style = 0.1 * rng.standard_normal((1, 256), numpy.float32)
    for length in 3, 8:
        ids = numpy.pad(rng.integers(43, 69, length), 1)[None]
        inputs = {"input_ids": ids, "style": style, "speed": numpy.ones(1, numpy.float32)}
        ours = session.run(None, inputs)
        theirs = reference.run(None, {**inputs, given: ours[-1]})
        waveform, pitch, features, signal, spectrum = map(distance, ours, theirs)
        assert max(pitch, features, waveform) <= TOLERANCE
        # Their phase is a sum over the pitch, of thousands of radians in f32.
        assert max(signal, spectrum) <= 100 * TOLERANCE


@pytest.mark.slow
def test_whispers_encoder(device, rng):
    runs = [{"features": rng.uniform(-1, 1, (count, 80, 3000)).astype("f")} for count in (1, 2)]
    assert_runs_whole(exports.whisper_encoder(), device, runs, TOLERANCE)


@pytest.mark.slow
def test_whispers_decoder(device, rng):
    path = exports.whisper_decoder()
    session, reference = whole_on_clatch(path, device), on_host(path)
    heads, size = exports.WHISPER_HEADS, exports.WHISPER_HEAD_SIZE
    states = rng.standard_normal((1, 1500, heads * size), numpy.float32)
    pasts = [numpy.zeros((1, heads, 0, size), numpy.float32)] * len(exports.WHISPER_PASTS)
    for count in 4, 1, 1, 1, 2:
        inputs = {"ids": rng.integers(50000, size=(1, count)), "states": states}
        inputs |= zip(exports.WHISPER_PASTS, pasts, strict=True)
        ours = session.run(None, inputs)
        assert max(map(distance, ours, reference.run(None, inputs))) <= TOLERANCE
        pasts = ours[1:]
