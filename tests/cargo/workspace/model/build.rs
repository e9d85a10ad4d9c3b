fn main() {
    println!("cargo:rustc-env=STIFFNESS={}", physics::potential(2.0, 1.0));
}
