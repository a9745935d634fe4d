/* The frame of a page without scripts, in the style of a run's. */
#pragma once
#include "output/page/html.h"

void plain_page_open(const char *title, FILE *out);
void plain_page_close(FILE *out);
