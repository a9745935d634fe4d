/* How a version of an app does on one screen of one phone, against the version before it. */
#pragma once
#include "model/signature.h"

enum { APP_VERSION_MAX = 64 };

/* The step between the last two keeps an alert from coming and going. */
enum worsening { WORSENING_UNKNOWN, WORSENING_NONE, WORSENING_SOME, WORSENING_CLEAR };

/* All but `worsening` hold only if there is some. */
struct version_change {
    enum worsening worsening;
    char app[APP_NAME_MAX];
    char screen[SCREEN_NAME_MAX];
    char version[APP_VERSION_MAX];
    char version_before[APP_VERSION_MAX];

    /* Milliseconds lost in a thousand frames. */
    double lost_ms;
    double lost_ms_before;
};
