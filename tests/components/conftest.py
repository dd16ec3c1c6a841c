import pytest

from components.encoders.transformer.sources import locate
from pipeline import UserError


@pytest.fixture(scope="session")
def from_hub():
    def fetched(name, with_weights=True):
        try:
            locate(name, with_weights)
        except UserError as error:
            pytest.skip(f"needs the Hugging Face Hub: {error}")
        return name

    return fetched


@pytest.fixture(scope="session")
def real_reader(from_hub):
    return from_hub("distilbert/distilbert-base-cased-distilled-squad")
