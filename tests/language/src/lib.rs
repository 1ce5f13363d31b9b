//! Tests of the language as it is compiled and run. `build/` makes the plans.

#![cfg(test)]

mod cases;
mod mistakes;
mod plans;
mod random;
