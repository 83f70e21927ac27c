// inet_pton and inet_ntop, which Windows keeps in ws2_32.
#ifndef HR_ADDRESSES_H
#define HR_ADDRESSES_H

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#endif

#endif
