// Tables, bars and figures for the terminal.
#include "output.h"

#include <math.h>
#include <stdarg.h>
#include <wchar.h>

enum { BAR_WIDTH = 24 };

void cli_cell(cli_table *table, const char *format, ...) {
    if (table->count == table->capacity) {
        table->capacity = 2 * table->capacity + 16;
        table->cells = cli_resize(table->cells, table->capacity, sizeof *table->cells);
    }
    va_list list;
    va_start(list, format);
    int length = vasprintf(&table->cells[table->count++], format, list);
    va_end(list);
    if (length < 0) {
        cli_fail("out of memory");
    }
}

void cli_cells(cli_table *table, const char *titles) {
    do {
        int length = (int)strcspn(titles, "|");
        cli_cell(table, "%.*s", length, titles);
        titles += length;
    } while (*titles++);
}

void cli_bar_cell(cli_table *table, double fraction) {
    static const char *const parts[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    static const char full[] = "████████████████████████";
    long eighths = fraction > 0 ? lround(fmin(fraction, 1) * BAR_WIDTH * 8) : 0;
    cli_cell(table, "%.*s%s", (int)(eighths / 8 * (long)strlen("█")), full, parts[eighths % 8]);
}

static int width_of(const char *text) {
    wchar_t wide[1024];
    size_t count = mbstowcs(wide, text, COUNT(wide));
    int width = count == (size_t)-1 ? -1 : wcswidth(wide, count);
    return width < 0 ? (int)strlen(text) : width;
}

void cli_print_table(cli_table *table) {
    setlocale(LC_CTYPE, HR_UTF8_CTYPE); // names are UTF-8 whatever the user's locale
    size_t columns = strlen(table->alignment);
    int *widths = cli_allocate(columns, sizeof *widths);
    for (size_t i = 0; i < table->count; i++) {
        int width = width_of(table->cells[i]);
        widths[i % columns] = width > widths[i % columns] ? width : widths[i % columns];
    }
    cli_end_progress();
    int owed = 0; // spaces are held back, so that no line ends in them
    for (size_t i = 0; i < table->count; i++) {
        size_t column = i % columns;
        int padding = widths[column] - width_of(table->cells[i]);
        bool right = table->alignment[column] == 'r';
        if (column == 0) {
            putchar('\n');
            owed = 0;
        }
        owed += right ? padding : 0;
        if (*table->cells[i]) {
            printf("%*s%s", owed, "", table->cells[i]);
            owed = 0;
        }
        owed += (right ? 0 : padding) + (widths[column] ? 2 : 0);
        free(table->cells[i]);
    }
    putchar('\n');
    free(widths);
    free(table->cells);
    *table = (cli_table){.alignment = table->alignment};
}

cli_figure cli_percent(double fraction) {
    return hr_percent_text(fraction);
}

cli_figure cli_count(uint64_t number) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%llu", (unsigned long long)number);
    cli_figure figure = {0};
    for (int i = 0, at = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            figure.text[at++] = ',';
        }
        figure.text[at++] = digits[i];
    }
    return figure;
}

cli_figure cli_bytes(double bytes) {
    return hr_bytes_text(bytes);
}
