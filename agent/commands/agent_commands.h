/* The commands of jankd. `argv[0]` is the command, and each returns the exit status. */
#pragma once

int doctor_main(int argc, char **argv);
int cost_main(int argc, char **argv);
