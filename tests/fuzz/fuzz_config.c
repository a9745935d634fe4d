/* Any bytes as each INI file: jankd's, jankctl's, receivers and budgets. What is accepted must also resolve. */
#include "agent/config/rack_config.h"
#include "capture/live.h"
#include "ctl/bridge/receivers.h"
#include "ctl/common_options.h"
#include "memory_file.h"
#include "output/result_files.h"

static void read_as_agent(struct bytes content)
{
    _Alignas(max_align_t) uint8_t values[sizeof(struct agent_settings) + LIVE_SETTINGS_MAX];
    struct config *config = NULL;
    struct error err = {""};

    if (config_parse(content, &config, &err) < 0) {
        assert(err.message[0] && !config);
        return;
    }
    for (size_t i = 0; key_group(i).table; i++)
        config_resolve(config, key_group(i).table, (struct config_subject){"a", "b", "b@c"}, values);
    config_allows(config, "b", "b@c");
    config_free(config);
}

static void read_as_jankctl(const char *path)
{
    static struct receivers receivers;
    static struct broker_settings broker;
    struct error err;

    receivers.count = 0;
    if (receivers_read_file(&receivers, path, &err) == 0)
        assert(receivers.count <= RECEIVERS_MAX);
    if (access_find(&(struct access_options){.config = path}, &broker, &err) == 0)
        assert(broker.url[0]);
}

static void read_as_budgets(const char *path)
{
    static struct budgets budgets;
    struct error err;

    budgets.count = 0;
    if (take_budgets_option(&budgets, path, &err) == 0)
        assert(budgets.count > 0 && budgets.count <= RUN_BUDGETS_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct memory_file file = memory_file_of(bytes_of(data, size));

    read_as_agent(bytes_of(data, size));
    read_as_jankctl(file.path);
    read_as_budgets(file.path);
    close(file.fd);
    return 0;
}
