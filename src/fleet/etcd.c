#include "fleet/etcd.h"

#include "fleet/curl.h"
#include "platform/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

enum { CONNECT_MS = 1000, USUAL_MS = 2000, LARGE_MS = 20000, LARGEST_REPLY = 64 << 20 };

// One HTTP request under way.
typedef struct {
    CURL *handle; // NULL if there is none
    struct curl_slist *headers;
    hr_text received;
    bool is_done;
    CURLcode result;
    char problem[CURL_ERROR_SIZE];
} transfer;

struct hr_etcd {
    hr_url url;
    size_t endpoint; // the one that last answered
    CURLM *transfers;
    transfer call, watch;
    // Copied from the environment, which another thread may change.
    char *cacert, *cert, *key, *user, *password;
    bool skips_verification;
    bool is_electing; // a member has answered that it cannot serve
    char *token;      // NULL until it has logged in; empty if etcd asks for no password
};

static char *from_environment(const char *name, bool *copied) {
    const char *value = getenv(name);
    char *copy = value && *value ? strdup(value) : NULL;
    *copied &= copy || !value || !*value;
    return copy;
}

hashring_status hr_etcd_new(const hr_url *url, hr_etcd **etcd, hashring_error *error) {
    HR_TRY(hr_load_curl(error));
    hr_etcd *made = *etcd = calloc(1, sizeof *made);
    if (!made) {
        return hr_no_memory(error);
    }
    bool copied = true;
    made->url = *url;
    made->cacert = from_environment("ETCDCTL_CACERT", &copied);
    made->cert = from_environment("ETCDCTL_CERT", &copied);
    made->key = from_environment("ETCDCTL_KEY", &copied);
    made->user = from_environment("ETCDCTL_USER", &copied);
    made->password = from_environment("ETCDCTL_PASSWORD", &copied);
    made->skips_verification = hr_equal(getenv("ETCDCTL_INSECURE_SKIP_TLS_VERIFY"), "true");
    char *colon = made->user && !made->password ? strchr(made->user, ':') : NULL;
    if (colon) {
        *colon = '\0';
        copied &= (made->password = strdup(colon + 1)) != NULL;
    }
    made->transfers = hr_curl.multi_init();
    return copied && made->transfers ? HASHRING_OK : hr_no_memory(error);
}

static void end(hr_etcd *etcd, transfer *ending) {
    if (ending->handle) {
        pthread_mutex_lock(&hr_fork_lock);
        hr_curl.multi_remove_handle(etcd->transfers, ending->handle);
        hr_curl.easy_cleanup(ending->handle);
        pthread_mutex_unlock(&hr_fork_lock);
    }
    hr_curl.slist_free_all(ending->headers);
    free(ending->received.bytes);
    *ending = (transfer){0};
}

void hr_etcd_free(hr_etcd *etcd) {
    if (etcd) {
        end(etcd, &etcd->watch);
        pthread_mutex_lock(&hr_fork_lock);
        hr_curl.multi_cleanup(etcd->transfers);
        pthread_mutex_unlock(&hr_fork_lock);
        char *texts[] = {etcd->cacert, etcd->cert,     etcd->key,
                         etcd->user,   etcd->password, etcd->token};
        for (size_t i = 0; i < HR_COUNT(texts); i++) {
            free(texts[i]);
        }
        free(etcd);
    }
}

static size_t receive(char *bytes, size_t size, size_t count, void *context) {
    hr_text *received = context;
    hr_text_append(received, bytes, size * count);
    return received->failed || received->length > LARGEST_REPLY ? 0 : size * count;
}

static int keep_from_children(void *context, curl_socket_t socket, curlsocktype purpose) {
    (void)context, (void)purpose;
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
}

static void choose_tls(const hr_etcd *etcd, CURL *handle) {
    if (etcd->cacert) { // and then, as for etcdctl, no other authority counts
        hr_curl.easy_setopt(handle, CURLOPT_CAINFO, etcd->cacert);
        hr_curl.easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    hr_curl.easy_setopt(handle, CURLOPT_SSLCERT, etcd->cert);
    hr_curl.easy_setopt(handle, CURLOPT_SSLKEY, etcd->key);
    hr_curl.easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, etcd->skips_verification ? 0L : 1L);
    hr_curl.easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, etcd->skips_verification ? 0L : 2L);
}

// A limit of 0 is none. False when memory runs out.
static bool begin(hr_etcd *etcd, transfer *begun, const char *path, const json_t *request,
                  long most_ms) {
    char url[sizeof *etcd->url.endpoints + 64];
    snprintf(url, sizeof url, "%s://%s/v3/%s", etcd->url.has_tls ? "https" : "http",
             etcd->url.endpoints[etcd->endpoint], path);
    hr_text authorization = {0};
    hr_text_printf(&authorization, "Authorization: %s", etcd->token ? etcd->token : "");
    // A member that is cut off from its leader then says so at once.
    const char *headers[] = {"Grpc-Metadata-hasleader: true", "Expect:", authorization.bytes};
    bool is_ready = !authorization.failed;
    for (size_t i = 0; is_ready && i < HR_COUNT(headers); i++) {
        struct curl_slist *longer = hr_curl.slist_append(begun->headers, headers[i]);
        begun->headers = longer ? longer : begun->headers;
        is_ready = longer;
    }
    char *body = is_ready ? json_dumps(request, JSON_COMPACT) : NULL;
    pthread_mutex_lock(&hr_fork_lock);
    CURL *handle = begun->handle = body ? hr_curl.easy_init() : NULL;
    if (handle) {
        hr_curl.easy_setopt(handle, CURLOPT_HTTPHEADER, begun->headers);
        hr_curl.easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
        // http_proxy is for the web, and must not see a password.
        hr_curl.easy_setopt(handle, CURLOPT_PROXY, "");
        hr_curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
        hr_curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
        hr_curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, most_ms);
        hr_curl.easy_setopt(handle, CURLOPT_SOCKOPTFUNCTION, keep_from_children);
        hr_curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
        hr_curl.easy_setopt(handle, CURLOPT_WRITEDATA, &begun->received);
        hr_curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, begun->problem);
        choose_tls(etcd, handle);
    }
    is_ready = handle && hr_curl.easy_setopt(handle, CURLOPT_URL, url) == CURLE_OK &&
               hr_curl.easy_setopt(handle, CURLOPT_COPYPOSTFIELDS, body) == CURLE_OK &&
               hr_curl.multi_add_handle(etcd->transfers, handle) == CURLM_OK;
    pthread_mutex_unlock(&hr_fork_lock);
    free(body);
    free(authorization.bytes);
    return is_ready;
}

static void make_progress(hr_etcd *etcd) {
    int count;
    pthread_mutex_lock(&hr_fork_lock);
    hr_curl.multi_perform(etcd->transfers, &count);
    for (const CURLMsg *done; (done = hr_curl.multi_info_read(etcd->transfers, &count)) != NULL;) {
        transfer *ended = done->easy_handle == etcd->call.handle ? &etcd->call : &etcd->watch;
        ended->is_done = true;
        ended->result = done->data.result;
    }
    pthread_mutex_unlock(&hr_fork_lock);
}

// Only a failure that may pass is HASHRING_IO.
static hashring_status explain_failure(const hr_etcd *etcd, long code, const json_t *reply,
                                       hashring_error *error) {
    const transfer *call = &etcd->call;
    const char *where = etcd->url.endpoints[etcd->endpoint];
    CURLcode result = call->result;
    if (result != CURLE_OK) {
        bool is_setup = result == CURLE_PEER_FAILED_VERIFICATION ||
                        result == CURLE_SSL_CERTPROBLEM || result == CURLE_SSL_CACERT_BADFILE;
        // A refusal in TLS shows as one of many errors, depending on when it arrives.
        bool has_connected = result != CURLE_COULDNT_RESOLVE_HOST &&
                             result != CURLE_COULDNT_CONNECT && result != CURLE_OPERATION_TIMEDOUT;
        errno = result == CURLE_OPERATION_TIMEDOUT ? ETIMEDOUT : ECONNREFUSED;
        return hr_fail(error, is_setup ? HASHRING_INVALID : HASHRING_IO,
                       "cannot reach etcd at %s: %s%s", where,
                       *call->problem ? call->problem : hr_curl.easy_strerror(result),
                       !has_connected      ? ""
                       : etcd->url.has_tls ? "; see ETCDCTL_CACERT, ETCDCTL_CERT and ETCDCTL_KEY"
                                           : "; for TLS, write etcds://");
    }
    const char *message = json_string_value(json_object_get(reply, "message"));
    bool may_pass = code >= 500 || code == 408 || code == 429;
    errno = EAGAIN;
    return hr_fail(error, may_pass ? HASHRING_IO : HASHRING_INVALID,
                   "%s at %s answers with HTTP %ld: %.200s%s",
                   message ? "etcd" : "what should be etcd", where, code,
                   message                ? message
                   : call->received.bytes ? call->received.bytes
                                          : "",
                   message && strstr(message, "user") ? "; see ETCDCTL_USER and ETCDCTL_PASSWORD"
                                                      : "");
}

static hashring_status post(hr_etcd *etcd, const char *path, const json_t *request, long most_ms,
                            json_t **reply, hashring_error *error) {
    transfer *call = &etcd->call;
    hashring_status status =
        request && begin(etcd, call, path, request, most_ms) ? HASHRING_OK : hr_no_memory(error);
    while (status == HASHRING_OK && (make_progress(etcd), !call->is_done)) {
        hr_curl.multi_poll(etcd->transfers, NULL, 0, CONNECT_MS, NULL);
    }
    long code = 0;
    *reply = call->received.length
                 ? json_loadb(call->received.bytes, call->received.length, 0, NULL)
                 : NULL;
    if (status == HASHRING_OK) {
        hr_curl.easy_getinfo(call->handle, CURLINFO_RESPONSE_CODE, &code);
    }
    if (status == HASHRING_OK &&
        (call->result != CURLE_OK || code != 200 || !json_object_get(*reply, "header"))) {
        status = explain_failure(etcd, code, *reply, error);
        etcd->is_electing |= code == 503;
        json_decref(*reply);
        *reply = NULL;
    }
    int cause = errno;
    end(etcd, call);
    errno = cause;
    return status;
}

static hashring_status log_in(hr_etcd *etcd, hashring_error *error) {
    json_t *request =
        json_pack("{ss ss}", "name", etcd->user, "password", etcd->password ? etcd->password : "");
    json_t *reply;
    hashring_status status = post(etcd, "auth/authenticate", request, LARGE_MS / 4, &reply, error);
    if (status == HASHRING_OK || strstr(error->message, "authentication is not enabled")) {
        const char *token = json_string_value(json_object_get(reply, "token"));
        etcd->token = strdup(token && hr_is_text(token, strlen(token)) ? token : "");
        status = etcd->token ? HASHRING_OK : hr_no_memory(error);
    }
    json_decref(request);
    json_decref(reply);
    return status;
}

// A token expires, so a refusal is worth a second try with a new one.
static hashring_status ask_endpoint(hr_etcd *etcd, const json_t *request, bool large,
                                    json_t **reply, hashring_error *error) {
    for (bool is_fresh = !etcd->token;; is_fresh = true) {
        HR_TRY(etcd->user && !etcd->token ? log_in(etcd, error) : HASHRING_OK);
        hashring_status status =
            post(etcd, "kv/txn", request, large ? LARGE_MS : USUAL_MS, reply, error);
        if (status != HASHRING_INVALID || is_fresh) {
            return status;
        }
        free(etcd->token);
        etcd->token = NULL;
        end(etcd, &etcd->watch);
    }
}

static hashring_status ask_each(hr_etcd *etcd, const json_t *request, bool large, json_t **reply,
                                hashring_error *error) {
    hashring_error fault = {.status = HASHRING_IO};
    *reply = NULL;
    for (size_t tried = 0; tried < etcd->url.endpoint_count && !*reply; tried++) {
        hashring_error latest;
        if (ask_endpoint(etcd, request, large, reply, &latest) != HASHRING_OK) {
            fault =
                fault.status == HASHRING_IO ? latest : fault; // a refusal says more than silence
            etcd->endpoint = (etcd->endpoint + 1) % etcd->url.endpoint_count;
            end(etcd, &etcd->watch);
        }
    }
    return *reply ? HASHRING_OK : hr_fail(error, fault.status, "%s", fault.message);
}

hashring_status hr_etcd_transact(hr_etcd *etcd, json_t *request, bool large, json_t **reply,
                                 hashring_error *error) {
    const double election_seconds = 5;
    for (double deadline = hr_now() + election_seconds;; hr_sleep(0.05)) {
        etcd->is_electing = false;
        hashring_status status = ask_each(etcd, request, large, reply, error);
        if (status != HASHRING_IO || !etcd->is_electing || hr_now() > deadline) {
            json_decref(request);
            return status;
        }
    }
}

// Anything that the watch sends counts as news. That includes the notice that it has begun, since
// it may have missed a change before that.
bool hr_etcd_watch(hr_etcd *etcd, const char *key, double seconds) {
    transfer *watch = &etcd->watch;
    if (!watch->handle) {
        json_t *request = json_pack("{so}", "create_request", hr_etcd_range(key));
        watch->is_done = !request || !begin(etcd, watch, "watch", request, 0);
        json_decref(request);
    }
    make_progress(etcd);
    if (!watch->received.length) {
        hr_curl.multi_poll(etcd->transfers, NULL, 0, (int)(seconds * 1000) + 1, NULL);
        make_progress(etcd);
    }
    bool has_news = watch->received.length;
    watch->received.length = 0;
    return has_news;
}

void hr_etcd_renew_watch(hr_etcd *etcd) {
    if (etcd->watch.is_done) {
        end(etcd, &etcd->watch);
    }
}

void hr_etcd_wake(hr_etcd *etcd) {
    hr_curl.multi_wakeup(etcd->transfers);
}
