/* read-message KIND FILE: gives a file to a parser that the product feeds from a socket. Exits with 1 and the reason if
 * it is refused. It is built as the product is, since sanitizers cannot run under a limit on memory. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../unit/ios/played_stream.h"
#include "agent/config/config_layers.h"
#include "capture/android/adb/adb_shell.h"
#include "capture/android/live/traced_wire.h"
#include "capture/ios/link/service_directory.h"
#include "capture/ios/link/tunnel.h"
#include "capture/ios/link/tunnel_daemon.h"
#include "transport/codec/codec.h"
#include "transport/mqtt/requests.h"

static int read_shell(struct bytes content, struct error *err)
{
    struct shell_result result = {.out.limit = SHELL_TEXT_MAX};
    const int code = shell_result_take(&result, &content, err);

    buffer_done(&result.out);
    return code;
}

static void ignore_packet(void *context, struct bytes packet)
{
    (void)context, (void)packet;
}

static int read_traced(struct bytes content, struct error *err)
{
    struct packet_joiner joiner = {.packet.limit = TRACE_PACKET_MAX};
    struct ipc_reply reply;
    int code = 0;

    while (code == 0 && content.size > 0 && (code = ipc_take_reply(&content, &reply, err)) == 0)
        code = packet_joiner_take(&joiner, reply.result, (struct packet_sink){ignore_packet, NULL}, err);
    buffer_done(&joiner.packet);
    return joiner.oversized > 0 ? error_set(err, -E2BIG, "oversized_packets") : code;
}

static int read_lockdown(struct bytes content, struct error *err)
{
    plist_t message = NULL;
    const int code = plists_take(&content, FRAMING_LOCKDOWN, &message, err);

    plist_free(message);
    return code;
}

static int read_directory(struct bytes content, struct error *err)
{
    struct playback playback = {content, STREAM_READ_SIZE};
    struct stream stream = played_stream(&playback);
    uint16_t port = 0;

    return directory_find_port(&stream, "U", "S", &port, err);
}

static int read_handshake(struct bytes content, struct error *err)
{
    return handshake_take(&content, &(struct handshake){0}, err);
}

static int read_daemon(struct bytes content, struct error *err)
{
    return daemon_read_answer(content, "U", &(struct daemon_tunnel){0}) ? 0 : error_set(err, -EPROTO, "no tunnel");
}

static bool note_refusal(void *err, const char *id, struct bytes reply, bool is_bulk)
{
    (void)id, (void)is_bulk;
    return reply_decode(reply, &(struct reply){0}, err) == -EREMOTE;
}

static void ignore_loss(void *err, enum loss loss)
{
    (void)err, (void)loss;
}

static int read_command(struct bytes content, struct error *err)
{
    struct requests *requests =
        requests_new((struct request_hooks){.send = note_refusal, .count = ignore_loss, .context = err}, "r", 0);

    requests_take(requests, TOPIC_COMMAND, content, false, 0);
    requests_free(requests);
    return err->message[0] ? -EINVAL : 0;
}

static int read_remote_config(struct bytes content, struct error *err)
{
    struct config_layers layers = {0};
    int code = config_parse(bytes_of_text("[agent]\nrack = lab\n"), &layers.file, err);

    if (code == 0)
        code = config_layers_take(&layers, ORIGIN_RACK, content, err);
    config_layers_done(&layers);
    return code;
}

static int read_summary(struct bytes content, struct error *err)
{
    static struct summary summary;

    return summary_decode(content, &summary, err);
}

static const struct {
    const char *kind;
    int (*read)(struct bytes content, struct error *err);
} READERS[] = {
    {"shell", read_shell},         {"traced", read_traced},
    {"lockdown", read_lockdown},   {"directory", read_directory},
    {"handshake", read_handshake}, {"daemon", read_daemon},
    {"command", read_command},     {"remote_config", read_remote_config},
    {"summary", read_summary},
};

int main(int argc, char **argv)
{
    const int fd = argc == 3 ? open(argv[2], O_RDONLY | O_CLOEXEC) : -1;
    const size_t size = (size_t)lseek(fd, 0, SEEK_END);
    const void *content = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    struct error err = {""};

    for (size_t i = 0; fd >= 0 && content != MAP_FAILED && i < ARRAY_LENGTH(READERS); i++) {
        if (strcmp(argv[1], READERS[i].kind) != 0)
            continue;
        if (READERS[i].read(bytes_of(content, size), &err) >= 0)
            return 0;
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    fputs("usage: read-message KIND FILE\n", stderr);
    return 2;
}
