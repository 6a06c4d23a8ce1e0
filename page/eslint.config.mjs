// The type checker knows the browser's names, so it is the one to find an undefined one.
import { createRequire } from "node:module";

const { configs } = createRequire(`${process.cwd()}/target/tools/`)("@eslint/js");

export default [configs.recommended, { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } }];
