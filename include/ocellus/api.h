/* The libraries export only what is marked with one of these. */
#pragma once

/* Declared in an installed header, and kept working in later releases. */
#define OCELLUS_API __attribute__((visibility("default")))
/* For Ocellus's own plugin and command, which always come from the same build. No installed header has it. */
#define OCELLUS_PRIVATE __attribute__((visibility("default")))
