/* `jankd-ios record`: one recording of one phone, made by hand, without the agent or a broker. */
#pragma once

/* `argv[0]` is the verb. Returns the exit status. */
int ios_record_main(int argc, char **argv);
