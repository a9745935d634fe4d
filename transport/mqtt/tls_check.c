#include "transport/mqtt/tls_check.h"

#include <errno.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

enum { HANDSHAKE_WAIT_S = 3, VERDICT_WAIT_S = 1, ADDRESSES_MAX = 2 };

struct words {
    char text[160];
};

static const char *first_reason(void)
{
    const unsigned long code = ERR_get_error();
    const char *reason = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);

    ERR_clear_error();
    return code != 0 && reason ? reason : "the connection ended";
}

/* In place of OpenSSL's own, which would ask at the terminal. */
static int give_no_passphrase(char *passphrase, int size, int is_writing, void *context)
{
    (void)passphrase, (void)size, (void)is_writing, (void)context;
    return -1;
}

static int load_files(SSL_CTX *context, const struct broker_access *access, struct error *err)
{
    const char *key_file = access->key_file[0] ? access->key_file : access->cert_file;

    SSL_CTX_set_default_passwd_cb(context, give_no_passphrase);
    if (access->ca_file[0] && SSL_CTX_load_verify_file(context, access->ca_file) != 1)
        return error_set(err, -EINVAL, "ca_file %s gives no PEM certificate: %s", access->ca_file, first_reason());
    if (!access->cert_file[0])
        return 0;
    if (SSL_CTX_use_certificate_chain_file(context, access->cert_file) != 1)
        return error_set(err, -EINVAL, "cert_file %s gives no PEM certificate: %s", access->cert_file, first_reason());
    if (SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return error_set(err, -EINVAL, "key_file %s gives no key of that certificate, in PEM without a passphrase: %s",
                         key_file, first_reason());
    return 0;
}

void tls_init(void)
{
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);
}

/* NULL on failure. */
static SSL_CTX *open_context(const struct broker_access *access, struct error *err)
{
    tls_init();
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());

    if (!context)
        error_set(err, -EIO, "starting OpenSSL: %s", first_reason());
    else if (load_files(context, access, err) == 0)
        return context;
    SSL_CTX_free(context);
    return NULL;
}

int tls_check_access(const struct broker_access *access, struct error *err)
{
    char password[BROKER_PASSWORD_MAX];
    const int result = access->password_file[0] ? broker_password_read(access->password_file, password, err) : 0;

    explicit_bzero(password, sizeof password);
    if (result < 0 || !(access->ca_file[0] || access->cert_file[0]))
        return result;
    SSL_CTX *context = open_context(access, err);
    SSL_CTX_free(context);
    return context ? 0 : -EINVAL;
}

static bool is_readable(const char *path)
{
    return access(path, R_OK) == 0;
}

int tls_check_each_file(const struct broker_access *access, struct error *err)
{
    struct broker_access rest = *access;

    if (access->cert_file[0] && !is_readable(access->cert_file))
        return error_from_errno(err, "cert_file %s", access->cert_file);
    if (access->key_file[0] && !is_readable(access->key_file))
        return error_from_errno(err, "key_file %s", access->key_file);
    if (!access->key_file[0])
        rest.cert_file[0] = '\0';
    return tls_check_access(&rest, err);
}

int64_t tls_client_expiry_ns(const struct broker_access *access)
{
    struct error ignored;
    SSL_CTX *context = access->cert_file[0] ? open_context(access, &ignored) : NULL;
    int64_t expiry_ns = UNKNOWN;
    int days = 0;
    int seconds = 0;

    if (context && ASN1_TIME_diff(&days, &seconds, NULL, X509_get0_notAfter(SSL_CTX_get0_certificate(context))))
        expiry_ns = clock_wall_ns() + (min_i64(max_i64(days, -36500), 36500) * 86400 + seconds) * NS_PER_S;
    SSL_CTX_free(context);
    return expiry_ns;
}

static struct words date_of(const ASN1_TIME *time)
{
    struct words date = {"an unknown date"};
    struct tm parts;

    if (ASN1_TIME_to_tm(time, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M UTC", &parts);
    return date;
}

static struct words names_of(X509 *certificate)
{
    GENERAL_NAMES *others = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    struct words names = {""};

    for (int i = 0; i < sk_GENERAL_NAME_num(others); i++) {
        const GENERAL_NAME *other = sk_GENERAL_NAME_value(others, i);
        const size_t used = strlen(names.text);

        if (other->type == GEN_DNS)
            text_format(names.text + used, sizeof names.text - used, "%s%.*s", used > 0 ? ", " : "",
                        ASN1_STRING_length(other->d.dNSName), ASN1_STRING_get0_data(other->d.dNSName));
    }
    GENERAL_NAMES_free(others);
    if (!names.text[0])
        X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, names.text, sizeof names.text);
    return names;
}

static int check_dates(const X509 *certificate, const char *whose, struct error *err)
{
    if (X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0)
        return error_set(err, -EKEYEXPIRED, "%s certificate expired on %s", whose,
                         date_of(X509_get0_notAfter(certificate)).text);
    if (X509_cmp_current_time(X509_get0_notBefore(certificate)) > 0)
        return error_set(err, -EKEYEXPIRED, "%s certificate is not valid until %s; is this host's clock right?", whose,
                         date_of(X509_get0_notBefore(certificate)).text);
    return 0;
}

static int judge_broker(SSL *session, X509 *certificate, const char *host, struct error *err)
{
    const long verdict = SSL_get_verify_result(session);

    if (check_dates(certificate, "the broker's", err) < 0)
        return -EKEYEXPIRED;
    if (verdict != X509_V_OK)
        return error_set(err, -EKEYREJECTED, "the broker's certificate is not trusted (%s); check ca_file",
                         X509_verify_cert_error_string(verdict));
    if (X509_check_host(certificate, host, 0, 0, NULL) != 1 && X509_check_ip_asc(certificate, host, 0) != 1)
        return error_set(err, -EKEYREJECTED, "wrong host name: the broker's certificate is for %s, not for %s",
                         names_of(certificate).text, host);
    return 0;
}

static int explain_rejection(SSL *session, struct error *err)
{
    const X509 *own = SSL_get_certificate(session);
    const char *reason = first_reason();

    if (!own)
        return error_set(err, -EKEYREJECTED, "the broker wants a client certificate (%s); set cert_file", reason);
    if (check_dates(own, "the client", err) < 0)
        return -EKEYEXPIRED;
    return error_set(err, -EKEYREJECTED, "the broker does not accept the client certificate: %s", reason);
}

static void set_patience(int fd, int seconds)
{
    const struct timeval wait = {.tv_sec = seconds};

    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &wait, sizeof wait);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof wait);
}

/* Under TLS 1.3 the broker's verdict on the client comes after the handshake, so a read waits for it. */
static int shake_hands(SSL *session, int fd, const char *host, struct error *err)
{
    char byte = 0;

    SSL_set_fd(session, fd);
    SSL_set_tlsext_host_name(session, host);
    const bool is_connected = SSL_connect(session) == 1;
    STACK_OF(X509) *chain = SSL_get_peer_cert_chain(session);

    if (sk_X509_num(chain) <= 0)
        return error_set(err, -EPROTO, "what listens there does not speak TLS (%s); check the port", first_reason());
    const int result = judge_broker(session, sk_X509_value(chain, 0), host, err);
    if (result < 0)
        return result;
    set_patience(fd, VERDICT_WAIT_S);
    if (is_connected && SSL_get_error(session, SSL_read(session, &byte, 1)) == SSL_ERROR_WANT_READ)
        return 0;
    return explain_rejection(session, err);
}

/* A descriptor, or a negative errno. */
static int connect_to(const char *host, unsigned port, struct error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *addresses = NULL;
    char service[8];
    int result = -ECONNREFUSED;
    int tried = 0;

    text_format(service, sizeof service, "%u", port);
    const int code = getaddrinfo(host, service, &hints, &addresses);
    if (code != 0)
        return error_set(err, -EHOSTUNREACH, "looking up %s: %s", host, gai_strerror(code));
    for (const struct addrinfo *at = addresses; at && result < 0 && tried++ < ADDRESSES_MAX; at = at->ai_next) {
        const int fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

        if (fd >= 0)
            set_patience(fd, HANDSHAKE_WAIT_S);
        result = fd >= 0 && connect(fd, at->ai_addr, at->ai_addrlen) == 0
                     ? fd
                     : error_set(err, -ECONNREFUSED, "no broker answers at that address");
        if (result < 0 && fd >= 0)
            close(fd);
    }
    freeaddrinfo(addresses);
    return result;
}

int tls_diagnose(const struct broker_url *url, const struct broker_access *access, struct error *err)
{
    SSL_CTX *context = open_context(access, err);
    const bool is_bracketed = url->host[0] == '[';
    char host[BROKER_HOST_MAX];

    if (!context)
        return -EINVAL;
    if (!access->ca_file[0])
        SSL_CTX_set_default_verify_paths(context);
    text_clean(host, sizeof host, bytes_of(url->host + is_bracketed, strlen(url->host) - 2 * (size_t)is_bracketed));
    SSL *session = SSL_new(context);
    const int fd = session ? connect_to(host, url->port, err) : error_set(err, -ENOMEM, "out of memory");
    const int result = fd < 0 ? fd : shake_hands(session, fd, host, err);

    SSL_free(session);
    SSL_CTX_free(context);
    ERR_clear_error();
    if (fd >= 0)
        close(fd);
    return result;
}
