/* What the installed apps say of themselves in their Info.plist, from the phone's installation proxy. */
#pragma once
#include "capture/ios/decode/app_health.h"
#include "capture/ios/link/lockdown.h"

struct installed_app {
    char executable[APP_NAME_MAX];
    char bundle_id[APP_NAME_MAX];
    char version[APP_VERSION_MAX];
    bool is_game; /* And draws with the GPU by itself, so that it presents without a pause. */
};

/* `catalog` starts zeroed, and the caller frees it. It spares asking for all apps, but the one is read anew, as it may
 * have been reinstalled. `*app` is empty if the phone does not know it either. */
MUST_CHECK int app_catalog_find(struct buffer *catalog, struct phone *phone, const char *name,
                                struct installed_app *app, struct error *err);
