/* jankctl forget. An online rack is told to forget a phone; what an offline one left at the broker is cleared. */
#include <errno.h>
#include <stdio.h>

#include "ctl/client.h"
#include "ctl/commands.h"

static int tell_rack(struct client *client, const char *rack, struct error *err)
{
    Jankd__V1__Command command = JANKD__V1__COMMAND__INIT;
    Jankd__V1__Empty nothing = JANKD__V1__EMPTY__INIT;
    const int result = client_choose_rack(client, rack, err);

    command.forget = &nothing;
    return result < 0 ? result : client_command(client, &command, CLIENT_WAIT_NS, NULL, err);
}

static int forget_phone(struct client *client, const struct options *options, struct error *err)
{
    const char *attached_to = NULL;
    size_t forgotten = 0;

    RETAINED_FOR_EACH (state, client_retained(client), TOPIC_STATE) {
        const struct topic *topic = &state->topic;
        const bool is_online = retained_is_online(client_retained(client), topic->rack);

        if (is_online && state->is_present) {
            attached_to = topic->rack;
            continue;
        }
        if ((is_online ? tell_rack(client, topic->rack, err) : client_retain(client, topic, bytes_of(NULL, 0), err)) <
            0)
            return -EIO;
        printf("%s/%s: forgotten\n", topic->rack, topic->leaf);
        forgotten++;
    }
    if (forgotten > 0)
        return 0;
    if (attached_to)
        return error_set(err, -EBUSY, "%s is attached to rack %s; unplug it first, or add it to agent.deny",
                         options->device, attached_to);
    return error_set(err, -ENOENT, "no such rack has a phone %s; jankctl devices lists them", options->device);
}

static int forget_rack(struct client *client, const struct options *options, struct error *err)
{
    /* The status goes last, so that a rack which is only partly forgotten is still listed. */
    static const enum topic_kind kinds[] = {TOPIC_STATE, TOPIC_REPORTED, TOPIC_DESIRED, TOPIC_STATUS};
    size_t cleared = 0;

    if (retained_is_online(client_retained(client), options->rack))
        return error_set(err, -EBUSY, "rack %s is online; stop its jankd first", options->rack);
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        RETAINED_FOR_EACH (entry, client_retained(client), kinds[i]) {
            if (client_retain(client, &entry->topic, bytes_of(NULL, 0), err) < 0)
                return -EIO;
            cleared++;
        }
    }
    if (cleared == 0)
        return error_set(err, -ENOENT, "%s knows of no rack %s", options->broker, options->rack);
    printf("%s: forgotten\n", options->rack);
    return 0;
}

int command_forget(int argc, char **argv)
{
    struct options options;
    const struct command_syntax syntax = {
        .usage = "[--rack NAME] [--device SERIAL] [OPTION...]",
        .about = "Clears the retained state and the alerts of a phone or a rack that is retired.",
        .options =
            OPTIONS(DEVICE_OPTION(&options, "this phone, on each rack that no longer has it"),
                    RACK_OPTION(&options, "only on this rack; without --device, the whole rack, which must be off")),
    };
    struct client *client = NULL;
    struct error err;
    const int status = command_line_read(argc, argv, &syntax, &options);

    if (status != OPTIONS_PARSED)
        return status;
    if (!options.rack && !options.device)
        return options_mistake("forget needs --device or --rack");
    const unsigned configs = options.device ? 0 : HEAR(TOPIC_REPORTED) | HEAR(TOPIC_DESIRED);
    int result = client_new(&options, HEAR(TOPIC_STATE) | configs, &client, &err);
    if (result == 0 && (result = client_sync(client, &err)) == 0)
        result = (options.device ? forget_phone : forget_rack)(client, &options, &err);
    client_close(client);
    return command_finish(result, &err);
}
