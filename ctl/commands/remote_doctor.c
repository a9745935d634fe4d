/* jankctl doctor: the rack's own checks, or else why it cannot be asked. */
#include <errno.h>

#include "ctl/client.h"
#include "ctl/commands.h"
#include "output/rack_writer.h"
#include "transport/codec/fields.h"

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
    struct options options;
    const struct command_syntax syntax = {
        .usage = "--rack NAME [OPTION...]\n--device SERIAL [OPTION...]",
        .about = "Has a rack check its config, disk, broker and phones, and say how to fix what fails.",
        .options = OPTIONS(RACK_OPTION(&options, "this rack"), DEVICE_OPTION(&options, "the rack of this phone")),
    };
    Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
    Jankd__V1__Empty nothing = JANKD__V1__EMPTY__INIT;
    const Jankd__V1__Reply *reply = NULL;
    struct client *client = NULL;
    struct error err = {"the rack's reply has no checks"};
    int status = command_line_read(argc, argv, &syntax, &options);

    if (status != OPTIONS_PARSED)
        return status;
    if (!options.rack && !options.device)
        return options_mistake("doctor needs --rack or --device");
    query.doctor = &nothing;
    int result = client_open(&options, &client, &err);
    if (result == 0)
        result = client_query(client, &query, CLIENT_WAIT_NS, &reply, &err);
    if (result == 0 && reply->doctor)
        checkup_take(&checkup, reply->doctor);
    else
        checkup_add(&checkup, "rack", NULL, CHECK_FAILED, err.message, fix_for(result));
    status = checkup_write(&checkup, client && client_rack(client)[0] ? client_rack(client) : options.rack,
                           options.json, stdout);
    client_close(client);
    return status == EXIT_DONE ? command_finish(0, NULL) : status;
}
