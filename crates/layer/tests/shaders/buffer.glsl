// Each stage leaves a word, so that a result shows which of them ran.
layout(binding = 0) buffer Results { uint first, second; } results;
layout(constant_id = 7) const uint FACTOR = 1u;
