/* jankd cost: what capture costs an Android phone. */
#pragma once

int cost_main(int argc, char **argv);
