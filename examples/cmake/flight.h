#pragma once

// How far a ball flies over level ground, in metres.
double range(double speed, double angle);
