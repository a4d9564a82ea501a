#pragma once

#define LULL_VERSION "0.1.0"
