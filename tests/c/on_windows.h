/* The few POSIX calls that the tests share between systems, in Windows's terms. */
#pragma once
#include <pthread.h>
#include <windows.h>

enum { RTLD_NOW = 1, RTLD_NOLOAD = 2 };
#define dlopen(name, flags) ((void *)((flags) & RTLD_NOLOAD ? GetModuleHandleA(name) : LoadLibraryA(name)))
#define dlsym(library, name) ((void *)GetProcAddress(library, name))
#define dlclose FreeLibrary

#define mmap(address, size, ...) VirtualAlloc(address, size, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE)
/* For PROT_NONE alone. */
#define mprotect(address, size, none) VirtualProtect(address, size, PAGE_NOACCESS, &(DWORD){0})
