/* Puts TLS trouble into words. Paho makes the real connection, but cannot tell an expired certificate from a foreign
 * one, and gives no sign of a wrong host name. Paths here are real ones, not the names of credentials. */
#pragma once
#include "transport/mqtt/broker.h"

/* Keeps OpenSSL from cleaning up at exit, when Paho's threads may still be in it. Call it before Paho's first use. */
void tls_init(void);

/* Whether each file that `access` names can be read, and the certificate and its key belong together. */
MUST_CHECK int tls_check_access(const struct broker_access *access, struct error *err);

/* The same where some files were left out, so that a certificate or a key may lack its other half. */
MUST_CHECK int tls_check_each_file(const struct broker_access *access, struct error *err);

/* When the client certificate expires, on the wall clock; UNKNOWN if there is none. */
int64_t tls_client_expiry_ns(const struct broker_access *access);

/* Shakes hands with the broker, and sends it nothing. Blocks for a name lookup and a few seconds. Returns an error that
 * says what is wrong, or 0 if TLS is sound. */
MUST_CHECK int tls_diagnose(const struct broker_url *url, const struct broker_access *access, struct error *err);
