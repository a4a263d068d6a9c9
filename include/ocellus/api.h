/* The libraries export only what is marked with one of these. */
#pragma once

/* Declared in an installed header, and kept working in later releases. */
#define OCELLUS_API __attribute__((visibility("default")))
/* Exported only for Ocellus's own plugin and command, from the same build. No installed header uses it. */
#define OCELLUS_PRIVATE __attribute__((visibility("default")))
