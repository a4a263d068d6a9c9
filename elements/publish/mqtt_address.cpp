#include "elements/publish/mqtt_address.hpp"

#include <gio/gio.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr guint seconds_per_address = 5;

/// libmosquitto sends the address as the server's name, so put the real name in its place.
void set_server_name(const SSL* connection, int event, int /*value*/) {
  if (event != SSL_CB_HANDSHAKE_START) return;
  SSL* const starting = const_cast<SSL*>(connection);
  SSL_set_tlsext_host_name(starting, X509_VERIFY_PARAM_get0_host(SSL_get0_param(starting), 0));
}

int note_verify_error(int is_valid, X509_STORE_CTX* store) {
  if (is_valid == 1) return 1;
  const auto* const connection =
      static_cast<SSL*>(X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx()));
  *static_cast<std::string*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection))) = message(
      "certificate verify failed: {}", X509_verify_cert_error_string(X509_STORE_CTX_get_error(store)));
  return 0;
}

void check_openssl(bool has_worked, const char* what) {
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  check(has_worked, "{} cannot be used: {}", what, reason != nullptr ? reason : "OpenSSL gives no reason");
}

}  // namespace

std::string reachable_address(const std::string& host, int port, const std::stop_token& stop) {
  g_autoptr(GCancellable) cancellable = g_cancellable_new();
  const std::stop_callback cancel(stop, [&] { g_cancellable_cancel(cancellable); });
  g_autoptr(GSocketClient) client = g_socket_client_new();
  g_socket_client_set_enable_proxy(client, FALSE);
  g_socket_client_set_timeout(client, seconds_per_address);
  g_autoptr(GSocketConnectable) name = g_network_address_new(host.c_str(), static_cast<guint16>(port));
  g_autoptr(GError) error = nullptr;
  g_autoptr(GSocketConnection) connection = g_socket_client_connect(client, name, cancellable, &error);
  g_autoptr(GSocketAddress) peer =
      connection != nullptr ? g_socket_connection_get_remote_address(connection, &error) : nullptr;
  if (peer == nullptr) fail("{}", error->message);

  GInetSocketAddress* const address = G_INET_SOCKET_ADDRESS(peer);
  g_autofree char* text = g_inet_address_to_string(g_inet_socket_address_get_address(address));
  const bool has_scope = g_socket_address_get_family(peer) == G_SOCKET_FAMILY_IPV6 &&
                         g_inet_socket_address_get_scope_id(address) != 0;
  return has_scope ? message("{}%{}", text, g_inet_socket_address_get_scope_id(address)) : text;
}

TlsContext tls_context_for(const std::string& host, const BrokerAccess& access, std::string& verify_error) {
  TlsContext owner(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX* const context = owner.get();
  check_openssl(context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1 &&
                    X509_VERIFY_PARAM_set1_host(SSL_CTX_get0_param(context), host.c_str(), 0) == 1,
                "TLS");
  X509_VERIFY_PARAM_set_hostflags(SSL_CTX_get0_param(context), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  SSL_CTX_set_app_data(context, &verify_error);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, note_verify_error);
  SSL_CTX_set_info_callback(context, set_server_name);
  SSL_CTX_set_default_passwd_cb(context, no_passphrase);

  const int trusts = access.ca_file.empty() ? SSL_CTX_set_default_verify_paths(context)
                                            : SSL_CTX_load_verify_file(context, access.ca_file.c_str());
  check_openssl(trusts == 1, "ca-file");
  if (access.cert_file.empty()) return owner;
  check_openssl(SSL_CTX_use_certificate_chain_file(context, access.cert_file.c_str()) == 1, "cert-file");
  check_openssl(SSL_CTX_use_PrivateKey_file(context, access.key_file.c_str(), SSL_FILETYPE_PEM) == 1,
                "key-file");
  return owner;
}

}  // namespace ocellus
