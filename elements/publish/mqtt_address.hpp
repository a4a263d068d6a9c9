// Reaching an MQTT broker by name. When libmosquitto connects without blocking, it tries only the first of a
// name's addresses, so it is given an address instead.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <stop_token>
#include <string>

#include "elements/publish/broker_link.hpp"

namespace ocellus {

/// Returns the first of the host's IP addresses that accepts a connection on this port. Throws if none does.
std::string reachable_address(const std::string& host, int port, const std::stop_token& stop);

using TlsContext = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

/// Returns a context whose connections ask for this host's certificate, and fail if they get another's.
/// They put the reason for rejecting a certificate in `verify_error`, which must outlive them.
TlsContext tls_context_for(const std::string& host, const BrokerAccess& access, std::string& verify_error);

/// Without this callback, OpenSSL would ask the terminal for an encrypted key's passphrase.
inline int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return 0; }

}  // namespace ocellus
