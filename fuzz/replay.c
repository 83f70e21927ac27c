// Runs a fuzz target on every file in a folder, without a fuzzing compiler.
#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv) {
    static uint8_t data[1 << 16];
    DIR *folder = argc == 2 && chdir(argv[1]) == 0 ? opendir(".") : NULL;
    size_t count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder)) != NULL;) {
        FILE *file = entry->d_name[0] == '.' ? NULL : fopen(entry->d_name, "rb");
        if (file) {
            printf("%s\n", entry->d_name);
            fflush(stdout);
            LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, file));
            fclose(file);
            count++;
        }
    }
    if (folder) {
        closedir(folder);
    }
    return count ? EXIT_SUCCESS : EXIT_FAILURE;
}
