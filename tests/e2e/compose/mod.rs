//! Inner plans, `return`, loops and unions.

mod examples;
mod loops;
mod nested;
mod shared;
mod unions;
