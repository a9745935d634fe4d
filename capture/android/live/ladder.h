/* Captures one Android phone on the best rung of the ladder that works, and climbs back when a better one does. */
#pragma once
#include "capture/live.h"

live_capture android_capture;
