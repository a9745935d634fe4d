/* A Config that is accepted must resolve and be reportable, and none may change a local key. */
#include <assert.h>
#include <stdlib.h>

#include "agent/config/config_layers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config_layers layers = {0};
    struct buffer report = {.limit = MESSAGE_MAX};
    struct config *config = NULL;
    struct label_set labels;
    struct error err;

    if (config_parse(bytes_of_text("[agent]\nrack = lab\n"), &layers.file, &err) < 0)
        abort();
    config_layers_take(&layers, ORIGIN_FLEET, bytes_of(data, size), &err);
    config_layers_take(&layers, ORIGIN_RACK, bytes_of(data, size), &err);
    if (config_layers_build(&layers, &config, &err) < 0 || config_check_reload(layers.file, config, &err) < 0)
        abort();
    config_labels(config, (struct config_subject){"a", "b", "b@c"}, &labels);
    config_layers_report(&layers, config, &report);
    assert(!report.overflowed);
    buffer_done(&report);
    config_free(config);
    config_layers_done(&layers);
    return 0;
}
