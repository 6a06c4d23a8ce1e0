//! The pinned files.

/// Names the pretrained models that features and checkpoints depend on. Change it with their pins.
pub const ENCODERS: &str =
    "detr-resnet-50@1d5f47b siglip-base-patch16-224@7fd15f0 all-MiniLM-L6-v2@1110a24 distilgpt2@2290a62";

pub struct Repository {
    pub name: &'static str,
    pub revision: &'static str,
}

pub struct Download {
    pub repository: &'static Repository,
    pub file: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

impl Download {
    pub(super) fn url(&self) -> String {
        let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        let Repository { name, revision } = self.repository;
        format!("{}/{name}/resolve/{revision}/{}", hub.trim_end_matches('/'), self.file)
    }

    pub(super) fn local_name(&self) -> String {
        format!("{}/{}/{}", self.repository.name, &self.repository.revision[..7], self.file)
    }
}

const DETR: Repository =
    Repository { name: "facebook/detr-resnet-50", revision: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b" };
const SIGLIP: Repository =
    Repository { name: "google/siglip-base-patch16-224", revision: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed" };
const MINILM: Repository =
    Repository { name: "sentence-transformers/all-MiniLM-L6-v2", revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41" };
const DISTILGPT2: Repository =
    Repository { name: "distilbert/distilgpt2", revision: "2290a62682d06624634c1f46a6ad5be0f47f38aa" };

pub const DETR_WEIGHTS: Download = Download {
    repository: &DETR,
    file: "model.safetensors",
    bytes: 166_587_896,
    sha256: "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
};

pub const CLIP_WEIGHTS: Download = Download {
    repository: &SIGLIP,
    file: "model.safetensors",
    bytes: 812_672_320,
    sha256: "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
};

pub const CLIP_TOKENIZER: Download = Download {
    repository: &SIGLIP,
    file: "tokenizer.json",
    bytes: 2_399_357,
    sha256: "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
};

pub const BERT_WEIGHTS: Download = Download {
    repository: &MINILM,
    file: "model.safetensors",
    bytes: 90_868_376,
    sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
};

pub const BERT_TOKENIZER: Download = Download {
    repository: &MINILM,
    file: "tokenizer.json",
    bytes: 466_247,
    sha256: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
};

pub const GPT2_WEIGHTS: Download = Download {
    repository: &DISTILGPT2,
    file: "model.safetensors",
    bytes: 352_824_413,
    sha256: "e1ff18884359fe8beb795a5f414feb85a6ce3d929ad019c0d958c039d2b94a1b",
};

pub const GPT2_TOKENIZER: Download = Download {
    repository: &DISTILGPT2,
    file: "tokenizer.json",
    bytes: 1_355_256,
    sha256: "8414cab924d8b9b33013f0d221c5862f365ee9be39c5c2bfae8a5a9e970478a6",
};

pub(super) const ALL: [&Download; 7] =
    [&DETR_WEIGHTS, &CLIP_WEIGHTS, &CLIP_TOKENIZER, &BERT_WEIGHTS, &BERT_TOKENIZER, &GPT2_WEIGHTS, &GPT2_TOKENIZER];
