title: 100 Ukrainian questions in the SQuAD 2.0 layout
licence: MIT (the repository); the passages appear to be from Wikipedia, CC BY-SA
credit: Serhii Tiutiunnyk (2020)
parts:
  dev:
    url: https://raw.githubusercontent.com/s-e-r-g-y/context-based-qa-for-uk/275078fe9bdcdf3bd07c2b1b8f043d787a47f9a8/datasets-uk/dev-human-v2.0.json
    sha256: 110462f87ce9c309b7ea53ce8499621907873136552eb7550dfbac6085cab4e8
