"""The test iPhone can be reached as a phone can, and refuses as a phone does."""

import asyncio
import ctypes
import json
import struct

import pytest

from phones.ios import probe, reports, services, usbmux
from phones.ios.harness import open_instruments, with_phone
from phones.ios.link import SocketLink
from phones.ios.tunnel import proxy, rsd
from phones.ios.wire import ipv6, xpc


@pytest.mark.parametrize("action, refusal, cure", [
    ("untrust", "no pair record", "trust"), ("untrust stale", "InvalidHostID", "trust"),
    ("lock", "PasswordProtected", "unlock"), ("unmount", "InvalidService", "mount"),
    ("developer-mode off", "InvalidService", "developer-mode on")])
def test_each_obstacle_has_its_refusal_and_its_cure(action, refusal, cure):
    async def check(rack, phone, host):
        await phone.poke(action.split()[0], action.split()[1:])
        with pytest.raises(PermissionError, match=refusal):
            await open_instruments(host)
        await phone.poke(cure.split()[0], cure.split()[1:])
        assert (await (await open_instruments(host)).call("deviceinfo", "machTimeInfo"))[1:] == [125, 3]

    with_phone(check, "16")


def test_a_reboot_is_announced_and_the_image_can_be_mounted_again():
    async def check(rack, phone, host):
        _, events = await host.ask_usbmuxd("Listen")
        await phone.poke("reboot")
        heard = [await probe.read_usbmuxd(events) for _ in range(3)]
        assert [(event["MessageType"], event["DeviceID"]) for event in heard] == \
            [("Attached", 1), ("Detached", 1), ("Attached", 2)]
        mounter, image = await host.service(services.IMAGE_MOUNTER), {"ImageType": "Developer"}
        assert (await probe.request(mounter, Command="LookupImage", **image))["ImageSignature"] == []
        await probe.request(mounter, Command="ReceiveBytes", ImageSize=5, ImageSignature=b"signed", **image)
        await mounter.send(b"image")
        assert await mounter.read_plist() == {"Status": "Complete"}
        await probe.request(mounter, Command="MountImage", ImageSignature=b"signed", **image)
        assert (await probe.request(mounter, Command="LookupImage", **image))["ImageSignature"] == [b"signed"]
        await phone.poke("usbmuxd", ["restart"])
        with pytest.raises(EOFError):
            await events.read(1)
        assert (await host.ask_usbmuxd("Connect", DeviceID=2))[0]["Number"] == usbmux.BAD_DEVICE

    with_phone(check, settings={"reboot": "unmounts"})


def test_a_frozen_phone_answers_only_after_the_thaw():
    async def check(rack, phone, host):
        session = await open_instruments(host)
        await phone.poke("freeze")
        call = asyncio.ensure_future(session.call("deviceinfo", "machTimeInfo"))
        assert not (await asyncio.wait([call], timeout=0.1))[0]
        await phone.poke("thaw")
        assert len(await call) == 3

    with_phone(check)


@pytest.mark.parametrize("version", ["15", "26"])
def test_libimobiledevice_completes_its_handshake(monkeypatch, version):
    def start_service(serial):
        library = ctypes.CDLL("libimobiledevice-1.0.so.6")
        device, client, service = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
        return (library.idevice_new(ctypes.byref(device), serial.encode())
                or library.lockdownd_client_new_with_handshake(device, ctypes.byref(client), b"test")
                or library.lockdownd_start_service(client, services.DIAGNOSTICS_RELAY.encode(), ctypes.byref(service))
                or library.lockdownd_client_free(client) or library.idevice_free(device))

    async def check(rack, phone, host):
        monkeypatch.setenv("USBMUXD_SOCKET_ADDRESS", rack.usbmuxd_address)
        assert await asyncio.to_thread(start_service, phone.serial) == 0
        await phone.poke("untrust")
        assert await asyncio.to_thread(start_service, phone.serial) != 0
        assert (phone.status()["sessions"], phone.status()["pairing_attempts"]) == (1, 1)

    with_phone(check, version)


def test_libimobiledevice_copies_a_crash_report(monkeypatch):
    def copy_first(serial):
        library = ctypes.CDLL("libimobiledevice-1.0.so.6")
        device, client, service, afc = (ctypes.c_void_p() for _ in range(4))
        names, handle, size = ctypes.POINTER(ctypes.c_char_p)(), ctypes.c_uint64(), ctypes.c_uint32()
        head = ctypes.create_string_buffer(17)
        assert not (library.idevice_new(ctypes.byref(device), serial.encode())
                    or library.lockdownd_client_new_with_handshake(device, ctypes.byref(client), b"test")
                    or library.lockdownd_start_service(client, reports.FOLDER_SERVICE.encode(), ctypes.byref(service))
                    or library.afc_client_new(device, service, ctypes.byref(afc))
                    or library.afc_read_directory(afc, b".", ctypes.byref(names))
                    or library.afc_file_open(afc, b"./" + names[3], 1, ctypes.byref(handle))
                    or library.afc_file_read(afc, handle, head, len(head), ctypes.byref(size))
                    or library.afc_file_close(afc, handle) or library.lockdownd_client_free(client))
        return head.raw

    async def check(rack, phone, host):
        monkeypatch.setenv("USBMUXD_SOCKET_ADDRESS", rack.usbmuxd_address)
        assert await asyncio.to_thread(copy_first, phone.serial) == b'{"bug_type":"309"'

    with_phone(check)


def test_the_tunnel_accepts_connections_only_on_its_services_ports():
    async def check(rack, phone, host):
        link = await host.service(proxy.SERVICE)
        await link.send(proxy.handshake_frame({"type": "clientHandshakeRequest", "mtu": 1280}))
        tunnel = await proxy.read_handshake(link)
        own, its = (bytes.fromhex("fd6a00010001" + "00" * 9 + last) for last in ("02", "01"))
        assert tunnel["serverAddress"] == "fd6a:1:1::1"
        for port, flags in ((9, ipv6.RST | ipv6.ACK), (tunnel["serverRSDPort"], ipv6.SYN | ipv6.ACK)):
            await link.send(ipv6.Segment(own, 40_000, its, port, 99, 0, ipv6.SYN).encode())
            answer = ipv6.decode(await link.read_some())
            assert (answer.flags, answer.acknowledged) == (flags, 100)

    with_phone(check, "17.4")


async def discover_services(link):
    await link.send(rsd.PREFACE + rsd.frame(rsd.HEADERS, 4, 1) + rsd.frame(rsd.HEADERS, 4, 3))
    for stream, message in ((1, xpc.Message(1, 0, {})), (1, xpc.Message(0x201)), (3, xpc.Message(0x400001)),
                            (1, xpc.Message(0x101, 1, {"MessageType": "Handshake"}))):
        await link.send(rsd.frame(rsd.DATA, 0, stream, message.encode()))
    pending = bytearray()
    while not (message := xpc.take_message(pending)) or not message.body:
        kind, _, stream, payload = await rsd.read_frame(link)
        pending += payload if (kind, stream) == (rsd.DATA, 1) else b""
    return message.body["Services"]


@pytest.mark.parametrize("daemon", ["tunneld", "go-ios", "go-ios-userspace"])
def test_ios_17_2_is_reached_only_through_a_daemon(daemon):
    async def check(rack, phone, host):
        with pytest.raises(PermissionError, match="InvalidService"):
            await host.service(proxy.SERVICE)
        reader, writer = await asyncio.open_connection(*rack.daemon_address.split(":"))
        writer.write(b"GET %s HTTP/1.0\r\n\r\n" % (b"/" if daemon == "tunneld" else b"/tunnels"))
        answer = json.loads((await reader.read()).partition(b"\r\n\r\n")[2])
        (tunnel,) = answer[phone.serial] if daemon == "tunneld" else answer

        async def connect(port):
            if not tunnel.get("userspaceTun"):
                address = tunnel.get("address") or tunnel["tunnel-address"]
                return SocketLink(*await asyncio.open_connection(address, port))
            link = SocketLink(*await asyncio.open_connection("127.0.0.1", tunnel["userspaceTunPort"]))
            await link.send(bytes.fromhex("fd6b0001" + "00" * 11 + "01") + struct.pack("<I", port))
            return link

        offered = await discover_services(await connect(tunnel.get("rsdPort") or tunnel["tunnel-port"]))
        session = probe.Instruments(await connect(int(offered[rsd.INSTRUMENTS]["Port"])))
        assert len(await session.call("deviceinfo", "machTimeInfo")) == 6
        await phone.poke("kill-tunnel")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(session.call("deviceinfo", "machTimeInfo"), 0.1)

    with_phone(check, "17.2", settings={"daemon": daemon, "rsd": "waits"})
