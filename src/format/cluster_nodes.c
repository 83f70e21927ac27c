#include "format/cluster_nodes.h"

// Takes all that comes before the first of `ends`, and that one too.
static hr_word take_until(hr_word *rest, const char *ends) {
    hr_word part = {rest->text, 0};
    while (part.length < rest->length && !strchr(ends, part.text[part.length])) {
        part.length++;
    }
    size_t taken = HR_MIN(part.length + 1, rest->length);
    *rest = (hr_word){rest->text + taken, rest->length - taken};
    return part;
}

bool hr_split_cluster_line(hr_word text, hr_cluster_line *line) {
    enum { ID, ADDRESS, FLAGS, PRIMARY_ID, PING, PONG, EPOCH, LINK, FIELD_COUNT };
    hr_word fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!hr_next_word(&text, HR_WHITE_SPACE, &fields[i])) {
            return false;
        }
    }
    hr_word ports = take_until(&fields[ADDRESS], ","); // of ip:port@busport,hostname,name=value
    *line = (hr_cluster_line){.id = fields[ID],
                              .flags = fields[FLAGS],
                              .primary_id = fields[PRIMARY_ID],
                              .address = take_until(&ports, "@"),
                              .hostname = take_until(&fields[ADDRESS], ","),
                              .epoch = fields[EPOCH],
                              .slots = text};
    return true;
}

bool hr_cluster_line_has(const hr_cluster_line *line, const char *flag) {
    for (hr_word rest = line->flags, word; hr_next_word(&rest, ",", &word);) {
        if (hr_word_is(word, flag)) {
            return true;
        }
    }
    return false;
}
