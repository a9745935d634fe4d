"""The test iPhone's encoders give the bytes that real phones and hosts were recorded sending."""

import ctypes
import plistlib
import random
import struct

import pytest

from phones.binaries import CORPUS
from phones.ios import probe, usbmux
from phones.ios.instruments import graphics, predicate
from phones.ios.wire import archive, dtx, ipv6, lz4, trace, xpc


def recorded(name):
    if not (CORPUS / "ios").is_dir():
        pytest.skip("the corpus is not here")
    return (CORPUS / "ios" / name).read_bytes()


def messages(name):
    return list(dtx.Parser().feed(recorded(name)))


@pytest.mark.parametrize("name", ["fragmentedmessage.bin", "instrumentslaunchapp.bin", "requestChannelWithCode",
                                  "dtactivitytapmessage.bin", "unknown-d-h-h-message.bin"])
def test_dtx_frames_and_fragments_are_rebuilt_to_the_byte(name):
    rebuilt = [dtx.frames(message.address, message.body) for message in messages(f"dtx/{name}")]
    assert b"".join(frame for frames in rebuilt for frame in frames) == recorded(f"dtx/{name}")


def test_a_call_has_the_recorded_argument_layout():
    (message,) = messages("dtx/requestChannelWithCode")
    rebuilt = dtx.call_body("_requestChannelWithCode:identifier:", *message.arguments)
    # Up to the first archive: the lengths, the buffer size, a null key, the i32, a null key and the archive's header.
    assert rebuilt[:64] == message.body[:64]
    assert dtx.Message(message.address, rebuilt).arguments == message.arguments


def test_the_argument_buffer_grows_as_a_phones_does():
    capabilities = messages("dtx/instrumentsfps.bin")[0]
    rebuilt = dtx.call_body("_notifyOfPublishedCapabilities:", bytes(7300))
    assert rebuilt[16:24] == capabilities.body[16:24] == struct.pack("<Q", 0x1DF0)


@pytest.mark.parametrize("name, class_name, content", [
    ("dttapmessage.bin", "DTTapMessage", {"k": 5}),
    ("DTTapHeartbeatMessage.bin", "DTTapHeartbeatMessage", {"k": 8, "heart": 0}),
    ("DTSysmonTapMessage.bin", "DTSysmonTapMessage", {"k": 0, "tv": 65536})])
def test_tap_messages_have_the_recorded_object_table(name, class_name, content):
    assert plistlib.loads(archive.encode(archive.tap_message(class_name, content))) == \
        plistlib.loads(recorded(f"archive/{name}"))


@pytest.mark.parametrize("name", ["dttapstatusmessage.bin", "int64-value-in-nskeyedarchive.bin", "ax_statechange.bin",
                                  "uint64-key-dictionary.bin"])
def test_recorded_archives_survive_a_round_trip(name):
    value = archive.decode(recorded(f"archive/{name}"))
    assert value and archive.decode(archive.encode(value)) == value


def test_a_gauge_sample_has_the_recorded_keys_and_types():
    sample = archive.decode(messages("dtx/instrumentsfps.bin")[4].payload)
    assert [(key, type(value)) for key, value in graphics.sample(0, 60).items()] == \
        [(key, type(value)) for key, value in sample.items()]


def test_the_opening_of_a_trace_is_the_recorded_one():
    assert trace.Encoder(with_process_image=False).reset() == messages("dtx/unknown-d-h-h-message.bin")[0].payload


def test_pushed_numbers_come_back_whatever_their_zero_bytes():
    assert trace.push(400000) == struct.pack("<2H", 0xA006, 0xE060)
    chance = random.Random(1)
    numbers = [0, 1, 0x100, 0x300, 0x400] + [chance.getrandbits(64) >> chance.randrange(64) for _ in range(500)]
    encoder = trace.Encoder(with_process_image=True)
    stream = encoder.reset() + b"".join(encoder.rows("row", lambda: [(0, {"time": trace.Slot("n")})], {"n": number})
                                        for number in numbers)
    assert [probe.number(row["time"]) for _, row in probe.trace_rows(stream)] == numbers


@pytest.mark.parametrize("name", ["xpc_dict.bin", "xpc_empty_dict.bin"])
def test_xpc_messages_are_rebuilt_to_the_byte(name):
    assert xpc.take_message(bytearray(recorded(f"xpc/{name}"))).encode() == recorded(f"xpc/{name}")


def test_usbmuxd_replies_are_the_recorded_ones():
    record = usbmux.attached_record(1, "63c3d055c4f83e960e5980fa68be0fbf7d4ba74c", 339881984)
    assert usbmux.packet({"DeviceList": [record]}, 0) == recorded("mux/usbmuxlistdevicemessage.bin")
    connected = recorded("mux/usbmuxconnectandlockdown.bin")
    assert connected.startswith(usbmux.packet(usbmux.result(usbmux.OK), usbmux.HEADER.unpack_from(connected)[3]))


def expand_with_liblz4(message):
    """Returns the payload and the number of blocks."""
    library = ctypes.CDLL("liblz4.so.1")
    (size,), blocks = struct.unpack_from("<I", message.payload), message.payload[4:]
    out, count = b"", 0
    while blocks.startswith(b"bv41"):
        raw, packed = struct.unpack_from("<II", blocks, 4)
        block = ctypes.create_string_buffer(raw)
        assert library.LZ4_decompress_safe_usingDict(blocks[12:], block, packed, raw, out, len(out)) == raw
        out, blocks, count = out + block.raw, blocks[12 + packed:], count + 1
    assert (blocks, len(out)) == (b"bv4$", size)
    return out, count


def test_the_recorded_compressed_message_is_compressed_again_in_the_same_form():
    (original,) = messages("dtx/instruments-metrics-dtx.bin")
    payload, blocks = expand_with_liblz4(original)
    rebuilt = dtx.Message(original.address, dtx.compressed_body(payload))
    assert rebuilt.body[:8] == original.body[:8] and len(rebuilt.body) < len(payload) / 2
    assert expand_with_liblz4(rebuilt) == (payload, blocks)


@pytest.mark.parametrize("size", [1, 12, 13, 300, lz4.BLOCK_BYTES + 3])
def test_liblz4_expands_short_and_repetitive_payloads(size):
    for payload in (bytes(size), random.Random(size).randbytes(size)):
        assert expand_with_liblz4(dtx.Message(None, dtx.compressed_body(payload)))[0] == payload


def test_a_damaged_tcp_segment_is_refused():
    segment = ipv6.Segment(bytes(15) + b"\1", 1, bytes(15) + b"\2", 2, 3, 4, ipv6.SYN, data=b"odd", mss=1220)
    assert ipv6.decode(segment.encode()) == segment
    with pytest.raises(ValueError, match="checksum"):
        ipv6.decode(segment.encode()[:-1] + b"x")


@pytest.mark.parametrize("text, expected", [
    ("(subsystem == 'a') AND ((category == 'b') OR (category == 'b.c'))", True), ("category == 'b'", False),
    ('category BEGINSWITH "b" && subsystem IN {"x", "a"}', True), ("NOT category != 'b.c' and subsystem = 'x'", False),
    ("messageType == info OR messageType == debug", True)])
def test_predicates_pick_by_subsystem_and_category(text, expected):
    assert predicate.matches(text, {"subsystem": "a", "category": "b.c"}) == expected
