title: Wikipedia's articles; any wiki by its name, as in wikipedia:udmwiki or wikipedia:udmwiki/20260101
licence: CC BY-SA 4.0
credit: the contributors of each Wikipedia
asks_for_contact: true
parts:
  bxrwiki:
    url: https://dumps.wikimedia.org/bxrwiki/latest/bxrwiki-latest-pages-articles.xml.bz2
    sha1_list: https://dumps.wikimedia.org/bxrwiki/latest/bxrwiki-latest-sha1sums.txt
  kvwiki:
    url: https://dumps.wikimedia.org/kvwiki/latest/kvwiki-latest-pages-articles.xml.bz2
    sha1_list: https://dumps.wikimedia.org/kvwiki/latest/kvwiki-latest-sha1sums.txt
  myvwiki:
    url: https://dumps.wikimedia.org/myvwiki/latest/myvwiki-latest-pages-articles.xml.bz2
    sha1_list: https://dumps.wikimedia.org/myvwiki/latest/myvwiki-latest-sha1sums.txt
patterns:
  '(?P<wiki>[a-z_]+wik[a-z]+)':
    url: https://dumps.wikimedia.org/{wiki}/latest/{wiki}-latest-pages-articles.xml.bz2
    sha1_list: https://dumps.wikimedia.org/{wiki}/latest/{wiki}-latest-sha1sums.txt
  '(?P<wiki>[a-z_]+wik[a-z]+)/(?P<date>\d{8}|latest)':
    url: https://dumps.wikimedia.org/{wiki}/{date}/{wiki}-{date}-pages-articles.xml.bz2
    sha1_list: https://dumps.wikimedia.org/{wiki}/{date}/{wiki}-{date}-sha1sums.txt
