#include "transport/mqtt/paho.h"

#include <MQTTAsync.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"
#include "transport/mqtt/paho_haste.h"
#include "transport/mqtt/tls_check.h"
#include "transport/topic.h"

enum {
    CONNECT_TIMEOUT_S = 10,
    WILL_MAX = 1024,
    RESERVED_BYTES = 64 * 1024, /* Of the queue, for notices other than messages, which are few. */
};

struct paho {
    MQTTAsync handle;
    struct broker_url url;
    struct broker_access access;
    bool keeps_retain_flag;
    size_t packet_max;
    char will_topic[TOPIC_MAX];
    uint8_t will[WILL_MAX];
    size_t will_size;
    int socket;          /* Paho's, or -1. Only its receiving thread touches this. */
    struct buffer taken; /* Notices that the caller's thread is reading; `unread` is the rest of them. */
    struct bytes unread;

    pthread_mutex_t lock; /* Guards all below. */
    int fd;               /* -1 once retired. */
    struct buffer queue;
    uint64_t overrun;
};

static void post(struct paho *paho, struct notice notice)
{
    const size_t size = sizeof notice + notice.text.size + notice.payload.size;
    const size_t reserved = notice.type == NOTICE_MESSAGE ? RESERVED_BYTES : 0;

    if (notice.type == NOTICE_NOT_CONNECTED || notice.type == NOTICE_LINK_LOST)
        haste_set_awake(false);
    pthread_mutex_lock(&paho->lock);
    if (paho->fd >= 0) {
        if (paho->queue.size + size + reserved <= paho->queue.limit && buffer_reserve(&paho->queue, size)) {
            buffer_append(&paho->queue, &notice, sizeof notice);
            buffer_append(&paho->queue, notice.text.data, notice.text.size);
            buffer_append(&paho->queue, notice.payload.data, notice.payload.size);
        } else {
            paho->overrun++;
        }
        eventfd_write(paho->fd, 1);
    }
    pthread_mutex_unlock(&paho->lock);
}

/* Swaps the two buffers, and returns how many notices were lost since the last swap. */
static uint64_t take_queue(struct paho *paho)
{
    struct buffer spare = paho->taken;
    eventfd_t ignored = 0;

    buffer_clear(&spare);
    pthread_mutex_lock(&paho->lock);
    const uint64_t overrun = paho->overrun;
    eventfd_read(paho->fd, &ignored);
    paho->taken = paho->queue;
    paho->queue = spare;
    paho->overrun = 0;
    pthread_mutex_unlock(&paho->lock);
    paho->unread = buffer_bytes(&paho->taken);
    return overrun;
}

static bool paho_next(void *link, struct notice *notice)
{
    struct paho *paho = link;
    const uint64_t overrun = paho->unread.size == 0 ? take_queue(paho) : 0;
    struct bytes head;

    if (overrun > 0) {
        *notice = (struct notice){.type = NOTICE_OVERRUN, .count = overrun};
        return true;
    }
    if (!bytes_take(&paho->unread, sizeof *notice, &head))
        return false;
    memcpy(notice, head.data, sizeof *notice);
    return bytes_take(&paho->unread, notice->text.size, &notice->text) &&
           bytes_take(&paho->unread, notice->payload.size, &notice->payload);
}

/* Versions of Paho differ in which of the two fields holds the broker's reason. */
static int failure_code(const MQTTAsync_failureData5 *failure)
{
    if (failure->reasonCode >= MQTTREASONCODE_UNSPECIFIED_ERROR)
        return (int)failure->reasonCode;
    return failure->code != 0 ? failure->code : MQTTASYNC_FAILURE;
}

static void on_connected(void *context, MQTTAsync_successData5 *success)
{
    struct paho *paho = context;
    MQTTProperties *limits = &success->properties;

    paho->socket = haste_adopt_socket(paho->url.port);
    post(paho, (struct notice){
                   .type = NOTICE_CONNECTED,
                   .receive_max = MQTTProperties_getNumericValue(limits, MQTTPROPERTY_CODE_RECEIVE_MAXIMUM),
                   .packet_max = MQTTProperties_getNumericValue(limits, MQTTPROPERTY_CODE_MAXIMUM_PACKET_SIZE),
                   .keep_s = MQTTProperties_getNumericValue(limits, MQTTPROPERTY_CODE_SERVER_KEEP_ALIVE),
               });
}

/* The diagnosis blocks Paho's thread, which has nothing else to do until the next attempt. */
static void on_not_connected(void *context, MQTTAsync_failureData5 *failure)
{
    struct paho *paho = context;
    const int code = failure_code(failure);
    struct error why = {""};

    if (paho->url.is_tls && code < MQTTREASONCODE_UNSPECIFIED_ERROR &&
        tls_diagnose(&paho->url, &paho->access, &why) == 0)
        why.message[0] = '\0';
    post(paho, (struct notice){.type = NOTICE_NOT_CONNECTED, .code = code, .text = bytes_of_text(why.message)});
}

static void on_link_lost(void *paho, char *cause)
{
    (void)cause;
    post(paho, (struct notice){.type = NOTICE_LINK_LOST, .code = MQTTASYNC_DISCONNECTED});
}

static void on_sent_away(void *paho, MQTTProperties *properties, enum MQTTReasonCodes reason)
{
    (void)properties;
    post(paho, (struct notice){.type = NOTICE_LINK_LOST, .code = (int)reason});
}

static int on_message(void *paho, char *topic, int topic_size, MQTTAsync_message *message)
{
    haste_acknowledge(((struct paho *)paho)->socket);
    post(paho, (struct notice){
                   .type = NOTICE_MESSAGE,
                   .retained = message->retained != 0,
                   .text = topic_size > 0 ? bytes_of(topic, (size_t)topic_size) : bytes_of_text(topic),
                   .payload = bytes_of(message->payload, (size_t)message->payloadlen),
               });
    MQTTAsync_freeMessage(&message);
    MQTTAsync_free(topic);
    return 1;
}

static void on_subscribed(void *paho, MQTTAsync_successData5 *success)
{
    (void)success;
    haste_acknowledge(((struct paho *)paho)->socket);
    post(paho, (struct notice){.type = NOTICE_SUBSCRIBED});
}

static void on_not_subscribed(void *paho, MQTTAsync_failureData5 *failure)
{
    post(paho, (struct notice){.type = NOTICE_SUBSCRIBED, .code = failure_code(failure)});
}

static void on_published(void *paho, MQTTAsync_successData5 *success)
{
    haste_acknowledge(((struct paho *)paho)->socket);
    post(paho, (struct notice){.type = NOTICE_PUBLISHED, .token = success->token});
}

static void on_not_published(void *paho, MQTTAsync_failureData5 *failure)
{
    post(paho, (struct notice){.type = NOTICE_PUBLISHED, .token = failure->token, .code = failure_code(failure)});
}

static void on_closed(void *paho, MQTTAsync_successData5 *success)
{
    (void)success;
    post(paho, (struct notice){.type = NOTICE_CLOSED});
}

static int take_access(struct paho *paho, const struct mqtt_settings *settings, struct error *err)
{
    if (settings->access)
        paho->access = *settings->access;
    int result = broker_url_parse(settings->url, &paho->url, err);
    if (result == 0)
        result = broker_access_find_credentials(&paho->access, err);
    if (result == 0 && paho->url.is_tls)
        tls_init();
    return result == 0 ? tls_check_access(&paho->access, err) : result;
}

static int create_handle(struct paho *paho, const struct mqtt_settings *settings, struct error *err)
{
    MQTTAsync_createOptions options = MQTTAsync_createOptions_initializer5;
    const struct broker_url *url = &paho->url;
    char address[BROKER_HOST_MAX + 16];
    const int result = take_access(paho, settings, err);

    if (result < 0)
        return result;
    text_format(address, sizeof address, "%s://%s:%u", url->is_tls ? "ssl" : "tcp", url->host, url->port);

    /* Paho would send MQTT through these proxies, and does not read no_proxy. */
    unsetenv("http_proxy");
    unsetenv("https_proxy");
    const int code = MQTTAsync_createWithOptions(&paho->handle, address, settings->client_id,
                                                 MQTTCLIENT_PERSISTENCE_NONE, NULL, &options);
    if (code != MQTTASYNC_SUCCESS)
        return error_set(err, -EIO, "making an MQTT client: %s", MQTTAsync_strerror(code));
    MQTTAsync_setCallbacks(paho->handle, paho, on_link_lost, on_message, NULL);
    MQTTAsync_setDisconnected(paho->handle, paho, on_sent_away);
    return 0;
}

static void paho_retire(void *link)
{
    struct paho *paho = link;

    pthread_mutex_lock(&paho->lock);
    if (paho->fd >= 0)
        close(paho->fd);
    paho->fd = -1;
    buffer_done(&paho->queue);
    buffer_done(&paho->taken);
    pthread_mutex_unlock(&paho->lock);
}

static int paho_open(const struct mqtt_settings *settings, void **opened, struct error *err)
{
    struct paho *paho = settings->will.size <= WILL_MAX ? calloc(1, sizeof *paho) : NULL;

    if (!paho)
        return error_set(err, -ENOMEM, "out of memory");
    pthread_mutex_init(&paho->lock, NULL);
    paho->queue.limit = paho->taken.limit = settings->queue_max + RESERVED_BYTES;
    paho->socket = -1;
    paho->packet_max = settings->packet_max;
    paho->keeps_retain_flag = settings->keeps_retain_flag;
    text_copy(paho->will_topic, sizeof paho->will_topic, settings->will_topic);
    paho->will_size = settings->will.size;
    if (paho->will_size > 0)
        memcpy(paho->will, settings->will.data, paho->will_size);
    paho->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    const int result = paho->fd < 0 ? error_from_errno(err, "making an eventfd") : create_handle(paho, settings, err);
    if (result < 0) {
        paho_retire(paho);
        free(paho);
        return result;
    }
    *opened = paho;
    return 0;
}

static int paho_fd(const void *link)
{
    return ((const struct paho *)link)->fd;
}

/* The first connect starts Paho's threads, which must inherit a mask that leaves every signal to the program. */
static int connect_without_signals(struct paho *paho, const MQTTAsync_connectOptions *options)
{
    sigset_t all;
    sigset_t before;

    haste_set_awake(true);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int code = MQTTAsync_connect(paho->handle, options);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

static const char *if_set(const char *text)
{
    return text[0] ? text : NULL;
}

static bool paho_connect(void *link, int keep_alive_s)
{
    struct paho *paho = link;
    MQTTAsync_connectOptions options = MQTTAsync_connectOptions_initializer5;
    MQTTAsync_willOptions will = MQTTAsync_willOptions_initializer;
    MQTTAsync_SSLOptions tls = MQTTAsync_SSLOptions_initializer;
    MQTTProperties properties = MQTTProperties_initializer;
    const MQTTProperty packet_max = {.identifier = MQTTPROPERTY_CODE_MAXIMUM_PACKET_SIZE,
                                     .value.integer4 = (unsigned)paho->packet_max};
    char password[BROKER_PASSWORD_MAX] = "";
    struct error why;

    if (paho->access.password_file[0] && broker_password_read(paho->access.password_file, password, &why) < 0) {
        post(paho, (struct notice){.type = NOTICE_NOT_CONNECTED, .code = -1, .text = bytes_of_text(why.message)});
        return true;
    }
    will.topicName = paho->will_topic;
    will.payload.data = paho->will;
    will.payload.len = (int)paho->will_size;
    will.retained = will.qos = 1;
    tls.verify = 1; /* Without it the host name is not checked. */
    tls.trustStore = if_set(paho->access.ca_file);
    tls.keyStore = if_set(paho->access.cert_file);
    tls.privateKey = if_set(paho->access.key_file);
    tls.privateKeyPassword = ""; /* Or OpenSSL would ask at the terminal, should the key be replaced by a locked one. */
    MQTTProperties_add(&properties, &packet_max);

    options.keepAliveInterval = keep_alive_s;
    options.connectTimeout = CONNECT_TIMEOUT_S;
    options.will = paho->will_topic[0] ? &will : NULL;
    options.ssl = paho->url.is_tls ? &tls : NULL;
    options.username = if_set(paho->access.username);
    options.password = if_set(password);
    options.connectProperties = &properties;
    options.onSuccess5 = on_connected;
    options.onFailure5 = on_not_connected;
    options.context = paho;
    const int code = connect_without_signals(paho, &options);
    explicit_bzero(password, sizeof password);
    MQTTProperties_free(&properties);
    return code == MQTTASYNC_SUCCESS;
}

static MQTTAsync_responseOptions answered_by(struct paho *paho, MQTTAsync_onSuccess5 *success,
                                             MQTTAsync_onFailure5 *failure)
{
    MQTTAsync_responseOptions options = MQTTAsync_responseOptions_initializer;

    options.onSuccess5 = success;
    options.onFailure5 = failure;
    options.context = paho;
    return options;
}

/* At QoS 0: on a clean session QoS 1 promises no more, and Mosquitto stops all QoS 1 delivery to a client once it has
 * withheld 20 oversized messages from it. Sequence numbers and repeated queries make up for what is dropped. */
static bool paho_subscribe(void *link, const char *filter)
{
    struct paho *paho = link;
    MQTTAsync_responseOptions options = answered_by(paho, on_subscribed, on_not_subscribed);

    options.subscribeOptions.retainAsPublished = paho->keeps_retain_flag;
    return MQTTAsync_subscribe(paho->handle, filter, 0, &options) == MQTTASYNC_SUCCESS;
}

static bool paho_publish(void *link, const char *topic, struct bytes payload, bool retained, int *token)
{
    struct paho *paho = link;
    MQTTAsync_responseOptions options = answered_by(paho, on_published, on_not_published);

    const void *data = payload.size > 0 ? (const void *)payload.data : "";
    if (MQTTAsync_send(paho->handle, topic, (int)payload.size, data, 1, retained, &options) != MQTTASYNC_SUCCESS)
        return false;
    *token = options.token;
    return true;
}

static bool paho_disconnect(void *link, bool cancel_will)
{
    struct paho *paho = link;
    MQTTAsync_disconnectOptions options = MQTTAsync_disconnectOptions_initializer5;

    options.reasonCode = cancel_will ? MQTTREASONCODE_SUCCESS : MQTTREASONCODE_DISCONNECT_WITH_WILL_MESSAGE;
    options.onSuccess5 = on_closed;
    options.context = paho;
    return MQTTAsync_disconnect(paho->handle, &options) == MQTTASYNC_SUCCESS;
}

static void paho_hurry(void *link)
{
    (void)link;
    haste_wake_sender();
}

const struct carrier paho_carrier = {paho_open,      paho_retire,  paho_fd,         paho_next, paho_connect,
                                     paho_subscribe, paho_publish, paho_disconnect, paho_hurry};

const char *paho_reason_name(int code)
{
    const char *name = code >= 0 ? MQTTReasonCode_toString((enum MQTTReasonCodes)code) : NULL;

    return name ? name : "Unknown reason";
}
