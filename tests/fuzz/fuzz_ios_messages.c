/* Any bytes as LZ4 blocks, and as a message of usbmuxd or lockdown. */
#include "capture/ios/wire/dtx.h"
#include "capture/ios/wire/plists.h"
#include "checked_bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer unpacked = {.limit = MIB};
    struct error err;

    if (dtx_unpack(bytes_of(data, size), &unpacked))
        check_bytes(buffer_bytes(&unpacked));
    buffer_done(&unpacked);
    for (enum plist_framing framing = FRAMING_USBMUX; framing <= FRAMING_LOCKDOWN; framing++) {
        struct bytes rest = bytes_of(data, size);
        plist_t plist = NULL;

        if (plists_take(&rest, framing, &plist, &err) == 0) {
            check_bytes(plists_text(plist, "Request"));
            check_bytes(plists_data(plist, "Value"));
            plists_integer(plist, "Value");
            plists_length(plist, "Value");
        }
        plist_free(plist);
    }
    return 0;
}
