/* Left to itself, Paho 1.3 adds between 0.1 and 1 s to an exchange that takes a millisecond. These take out each of its
 * waits. None changes what is sent, so with a Paho that works otherwise a call is only slower. */
#pragma once
#include "base/basics.h"

/* Its receiving thread naps for 100 ms before its first packet and after each quiet second. While there is a
 * connection, or an attempt at one, those naps are cut short. */
void haste_set_awake(bool is_awake);

/* Its sending thread misses a command that comes just before it goes to sleep, and then sleeps for a second. */
void haste_wake_sender(void);

/* Paho hides its socket, and leaves Nagle's algorithm on. This finds the connection to `port`, turns that off, and
 * keeps the socket from the programs that we start. Returns it, or -1. */
int haste_adopt_socket(unsigned port);

/* A broker with that algorithm on holds a second packet back until we acknowledge the first, which Linux would delay
 * by 40 ms. Call it after each packet. */
void haste_acknowledge(int socket);
