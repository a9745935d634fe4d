#include "capture/ios/live/app_catalog.h"

#include "base/text.h"

#define PROXY_SERVICE "com.apple.mobile.installation_proxy"
#define KEY_EXECUTABLE "CFBundleExecutable"
#define KEY_BUNDLE_ID "CFBundleIdentifier"
#define KEY_VERSION "CFBundleShortVersionString"
#define KEY_BUILD "CFBundleVersion"
#define KEY_CATEGORY "LSApplicationCategoryType"
#define KEY_CAPABILITIES "UIRequiredDeviceCapabilities"

/* For one app, or with NULL for all. */
static plist_t new_request(const char *bundle_id)
{
    static const char *const keys[] = {KEY_EXECUTABLE, KEY_BUNDLE_ID, KEY_VERSION,
                                       KEY_BUILD,      KEY_CATEGORY,  KEY_CAPABILITIES};
    plist_t request = plists_request("Command", "Browse");
    plist_t options = plist_new_dict();
    plist_t attributes = plist_new_array();

    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        plist_array_append_item(attributes, plist_new_string(keys[i]));
    plist_dict_set_item(options, "ReturnAttributes", attributes);
    if (bundle_id) {
        plist_t wanted = plist_new_array();

        plist_array_append_item(wanted, plist_new_string(bundle_id));
        plist_dict_set_item(options, "BundleIDs", wanted);
    }
    plist_dict_set_item(request, "ClientOptions", options);
    return request;
}

/* Capabilities are a list of names, or a dictionary of switches. */
static bool demands(plist_t info, const char *capability)
{
    plist_t capabilities = plists_get(info, KEY_CAPABILITIES);

    for (uint32_t i = 0; i < plists_length(info, KEY_CAPABILITIES); i++) {
        const char *name = plist_get_string_ptr(plist_array_get_item(capabilities, i), NULL);

        if (name && strcmp(name, capability) == 0)
            return true;
    }
    return plists_integer(capabilities, capability) > 0;
}

/* A card game made of ordinary views stands still whenever its player does, and requires no GPU interface. */
static bool is_game(plist_t info)
{
    const struct bytes category = plists_text(info, KEY_CATEGORY);

    return bytes_starts_with(category, "public.app-category.") && bytes_ends_with(category, "games") &&
           (demands(info, "metal") || demands(info, "opengles-2") || demands(info, "opengles-3"));
}

/* "4.2.0 (420)", or the one part that it has. */
static void read_version(plist_t info, char version[APP_VERSION_MAX])
{
    char name[APP_VERSION_MAX / 2];
    char build[APP_VERSION_MAX / 2 - 2];

    text_clean(name, sizeof name, plists_text(info, KEY_VERSION));
    text_clean(build, sizeof build, plists_text(info, KEY_BUILD));
    text_format(version, APP_VERSION_MAX, name[0] && build[0] ? "%s (%s)" : "%s%s", name, build);
}

static int take_page(struct buffer *catalog, plist_t page, struct error *err)
{
    const struct bytes problem = plists_text(page, "Error");

    if (problem.size > 0)
        return error_set(err, -EIO, "the phone does not list its apps: %.*s", (int)problem.size, problem.data);
    for (uint32_t i = 0; i < plists_length(page, "CurrentList"); i++) {
        plist_t info = plist_array_get_item(plists_get(page, "CurrentList"), i);
        struct installed_app app = {.is_game = is_game(info)};

        text_clean(app.executable, sizeof app.executable, plists_text(info, KEY_EXECUTABLE));
        text_clean(app.bundle_id, sizeof app.bundle_id, plists_text(info, KEY_BUNDLE_ID));
        read_version(info, app.version);
        if (!buffer_append(catalog, &app, sizeof app))
            return error_set(err, -E2BIG, "the phone has over %d apps", INSTALLED_APPS_MAX);
    }
    return 0;
}

static int browse(struct buffer *catalog, struct phone *phone, const char *bundle_id, struct error *err)
{
    struct stream proxy = {0};
    int code = lockdown_open_side_service(phone, PROXY_SERVICE, &proxy, err);
    bool is_complete = false;

    catalog->limit = INSTALLED_APPS_MAX * sizeof(struct installed_app);
    buffer_clear(catalog);
    for (size_t pages = 0; code == 0 && !is_complete && pages < INSTALLED_APPS_MAX; pages++) {
        plist_t page = NULL;

        code = stream_exchange(&proxy, FRAMING_LOCKDOWN, pages == 0 ? new_request(bundle_id) : NULL, &page, err);
        if (code == 0)
            code = take_page(catalog, page, err);
        is_complete = bytes_is(plists_text(page, "Status"), "Complete");
        plist_free(page);
    }
    stream_close(&proxy);
    return code;
}

static bool look_up(const struct buffer *catalog, const char *name, struct installed_app *app)
{
    for (size_t at = 0; at < catalog->size; at += sizeof *app) {
        memcpy(app, catalog->data + at, sizeof *app);
        if (strcmp(app->executable, name) == 0 || strcmp(app->bundle_id, name) == 0)
            return true;
    }
    *app = (struct installed_app){0};
    return false;
}

int app_catalog_find(struct buffer *catalog, struct phone *phone, const char *name, struct installed_app *app,
                     struct error *err)
{
    if (look_up(catalog, name, app)) {
        struct buffer one = {0};
        struct installed_app fresh;
        const int code = browse(&one, phone, app->bundle_id, err);
        const bool is_there = look_up(&one, name, &fresh);

        buffer_done(&one);
        app->version[0] = '\0';
        if (is_there)
            *app = fresh;
        if (is_there || code < 0)
            return 0;
    }
    const int code = browse(catalog, phone, NULL, err);
    return look_up(catalog, name, app) ? 0 : code;
}
