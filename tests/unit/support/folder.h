/* Temporary folders. */
#pragma once

enum { FOLDER_PATH_MAX = 64 };

void folder_make_temporary(char path[FOLDER_PATH_MAX]);
void folder_empty(const char *path); /* Of folders too. */
void folder_remove(const char *path);
