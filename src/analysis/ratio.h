// The division behind every share and load.
#ifndef HR_RATIO_H
#define HR_RATIO_H

// 0 where there is no whole, as in an empty ring or for a drained node.
static inline double hr_ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

#endif
