#include "output/page/plain_page.h"

#include "output/page/sections.h"

void plain_page_open(const char *title, FILE *out)
{
    html(out,
         "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>%s</title>\n<style>\n",
         title);
    fputs(page_style, out);
    html(out, "</style></head><body>\n<h1>%s</h1>\n", title);
}

void plain_page_close(FILE *out)
{
    html(out, "<footer>jankd %s</footer>\n</body></html>\n", JANKD_VERSION);
}
