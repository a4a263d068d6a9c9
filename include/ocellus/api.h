/* The libraries export only what is marked with one of these. */
#pragma once

/* Declared in an installed header, and kept working in later releases. */
#define OCELLUS_API __attribute__((visibility("default")))
/* Exported only for Ocellus's own plugin and command, from the same build. No installed header uses it. */
#define OCELLUS_PRIVATE __attribute__((visibility("default")))

/* The version of a C++ struct's layout, which becomes part of the symbols that use it. A program that was
   compiled for another layout then fails to load, instead of corrupting memory. */
#define OCELLUS_LAYOUT_2 [[gnu::abi_tag("layout2")]]
