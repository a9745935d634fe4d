/* jankctl doctor: the rack's own checks, or else why it cannot be asked. */
#include <errno.h>

#include "base/log.h"
#include "ctl/commands.h"
#include "ctl/control/client.h"
#include "ctl/reader.h"
#include "output/rack_writer.h"
#include "transport/codec/fields.h"

static const char usage[] = "usage: jankctl doctor (--rack NAME | --device SERIAL) [--json]\n"
                            "\n"
                            "Has a rack check its config, disk, broker and phones, and say how to fix what fails.\n"
                            "\n"
                            "  --rack NAME       this rack\n"
                            "  --device SERIAL   the rack of this phone\n"
                            "  --json            one JSON object\n";

static const char *fix_for(int failure)
{
    switch (failure) {
    case -ECONNREFUSED:
    case -EACCES:
        return "check this host's [broker] settings, and that this user may publish to jankd/v1/+/query";
    case -ENOENT:
        return "jankctl racks lists the names; on a rack that never connected, run jankd doctor";
    default:
        return "check the rack's power and network, then run jankd doctor on it";
    }
}

int command_doctor(int argc, char **argv)
{
    static struct checkup checkup;
    const struct syntax syntax = {.usage = usage, .allowed = OPTION_RACK | OPTION_DEVICE};
    Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
    Jankd__V1__Empty nothing = JANKD__V1__EMPTY__INIT;
    const Jankd__V1__Reply *reply = NULL;
    struct client *client = NULL;
    struct options options;
    struct error err = {"the rack's reply has no checks"};
    int status = options_read(argc, argv, &syntax, &options);

    if (status != OPTIONS_GO_ON)
        return status;
    if (!options.rack && !options.device) {
        log_error("doctor needs --rack or --device");
        return EXIT_USAGE;
    }
    query.doctor = &nothing;
    int result = client_open(&options, &client, &err);
    if (result == 0)
        result = client_query(client, &query, CLIENT_WAIT_NS, &reply, &err);
    if (result == 0 && reply->doctor)
        checkup_take(&checkup, reply->doctor);
    else
        checkup_add(&checkup, "rack", NULL, CHECK_FAILED, err.message, fix_for(result));
    status = checkup_write(&checkup, client ? client_rack(client) : options.rack, options.json, stdout);
    client_close(client);
    return status == EXIT_DONE ? reader_finish_output() : status;
}
