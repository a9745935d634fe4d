"""The small plist services: the image mounter, the diagnostics relay and the list of installed apps."""

from functools import partial
from typing import Any

from phones import scenarios
from phones.ios import apps, reports
from phones.ios.device import Device
from phones.ios.link import Handler, Link

IMAGE_MOUNTER = "com.apple.mobile.mobile_image_mounter"
DIAGNOSTICS_RELAY = "com.apple.mobile.diagnostics_relay"
INSTALLATION_PROXY = "com.apple.mobile.installation_proxy"
BATTERY_PERCENT = 87
_APPS_IN_A_PAGE = 2
_KEPT_TICKET = b"a ticket from an earlier mount"
_CRYPTEX = {"DiskImageType": "Cryptex", "IsMounted": True}  # Images of other types are listed too.
_UPLOAD_CHUNK_BYTES = 1 << 16


def handlers(device: Device) -> dict[str, Handler]:
    if device.recorded_services is not None:
        return device.recorded_services
    offered: dict[str, Handler] = {IMAGE_MOUNTER: ImageMounter(device).serve,
                                   INSTALLATION_PROXY: partial(_serve_installed_apps, device),
                                   DIAGNOSTICS_RELAY: partial(_serve_diagnostics, device)}
    if device.settings["reports"] == "offered":
        offered[reports.FOLDER_SERVICE] = partial(reports.serve_folder, device)
        offered[reports.MOVER_SERVICE] = partial(reports.serve_mover, device)
    return offered


class ImageMounter:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._uploaded_signature: bytes | None = None

    async def serve(self, link: Link) -> None:
        while (request := await link.read_plist()).get("Command") != "Hangup":
            await link.send_plist(await self._answer(request, link))
        await link.send_plist({"Status": "Complete"})

    async def _answer(self, request: dict[str, Any], link: Link) -> dict[str, Any]:
        device = self._device
        signature = device.image_signature if device.has_instruments else None
        match request.get("Command"):
            case "QueryDeveloperModeStatus" if device.model.major >= 16:
                return {"DeveloperModeStatus": device.developer_mode}
            case "LookupImage":
                found = signature is not None and request.get("ImageType") == device.model.image_type
                tells = found and device.settings["lookup"] == "signature"
                return {"ImageSignature": [signature] if tells else [], "Status": "Complete"}
            case "QueryPersonalizationManifest" if device.model.major >= 17:
                return {"ImageSignature": _KEPT_TICKET}
            case "CopyDevices":
                entry = {"DiskImageType": device.model.image_type, "ImageSignature": signature, "IsMounted": True}
                return {"EntryList": [_CRYPTEX] + [entry] * (signature is not None), "Status": "Complete"}
            case "ReceiveBytes" | "MountImage" if device.screen.locked:
                return {"Error": "DeviceLocked"}
            case "ReceiveBytes":
                return await self._receive(request, link)
            case "MountImage":
                return self._mount(request)
        return {"Error": "UnknownCommand"}

    async def _receive(self, request: dict[str, Any], link: Link) -> dict[str, Any]:
        left = request.get("ImageSize")
        if not isinstance(left, int) or not request.get("ImageSignature"):
            return {"Error": "MissingImageSignature" if isinstance(left, int) else "MissingImageSize"}
        await link.send_plist({"Status": "ReceiveBytesAck"})
        while left > 0:
            left -= len(await link.read(min(left, _UPLOAD_CHUNK_BYTES)))
        self._uploaded_signature = request["ImageSignature"]
        self._device.ledger["image_uploads"] += 1
        return {"Status": "Complete"}

    def _mount(self, request: dict[str, Any]) -> dict[str, Any]:
        if reason := self._why_not_mount(request):
            return {"Error": "ImageMountFailed", "DetailedError": reason}
        self._device.image_signature = self._uploaded_signature
        self._device.ledger["image_mounts"] += 1
        return {"Status": "Complete"}

    def _why_not_mount(self, request: dict[str, Any]) -> str | None:
        device = self._device
        if not device.allows_development:
            return "Developer mode is not enabled."
        if device.image_signature is not None:
            return "An image is already mounted at /Developer."
        if request.get("ImageType") != device.model.image_type:
            return f"This version takes images of type {device.model.image_type}."
        if self._uploaded_signature is None or request.get("ImageSignature") != self._uploaded_signature:
            return "No image with this signature was uploaded."
        if device.model.major >= 17 and "ImageTrustCache" not in request:
            return "The trust cache is missing."
        return None


async def _serve_diagnostics(device: Device, link: Link) -> None:
    while (request := await link.read_plist()).get("Request") != "Goodbye":
        if request.get("Request") != "IORegistry":
            await link.send_plist({"Status": "UnknownRequest"})
        elif request.get("EntryClass") == "IOPMPowerSource" or request.get("EntryName") == "AppleSmartBattery":
            await link.send_plist({"Status": "Success", "Diagnostics": {"IORegistry": _battery(device)}})
        else:
            await link.send_plist({"Status": "Success"})
    await link.send_plist({"Status": "Success"})


def _battery(device: Device) -> dict[str, Any]:
    return {"Temperature": 3279 + 350 * device.screen.state().thermal, "Voltage": 4330, "InstantAmperage": -71,
            "CurrentCapacity": BATTERY_PERCENT, "MaxCapacity": 100, "IsCharging": True, "ExternalConnected": True}


def _info_plist(device: Device, app: scenarios.App) -> dict[str, Any]:
    is_game = app.own_surface and not app.plays_video
    return {"CFBundleIdentifier": app.package, "CFBundleExecutable": apps.name_of(app), "Path": apps.folder_of(app),
            "CFBundleShortVersionString": "4.2.0", "CFBundleVersion": str(420 + device.installs[app.package]),
            "UIRequiredDeviceCapabilities": ["arm64", *["metal"] * app.own_surface],
            **({"LSApplicationCategoryType": "public.app-category.games"} if is_game else {})}


async def _serve_installed_apps(device: Device, link: Link) -> None:
    while (request := await link.read_plist()).get("Command") == "Browse":
        wanted, only = map(request.get("ClientOptions", {}).get, ("ReturnAttributes", "BundleIDs"))
        listed = [{key: value for key, value in _info_plist(device, app).items() if not wanted or key in wanted}
                  for app in scenarios.APPS if app != scenarios.LAUNCHER and (not only or app.package in only)]
        for index in range(0, len(listed), _APPS_IN_A_PAGE):
            page = listed[index:index + _APPS_IN_A_PAGE]
            await link.send_plist({"Status": "BrowsingApplications", "CurrentList": page, "CurrentIndex": index,
                                   "CurrentAmount": len(page), "Total": len(listed)})
        await link.send_plist({"Status": "Complete"})
    await link.send_plist({"Error": "UnknownCommand"})
