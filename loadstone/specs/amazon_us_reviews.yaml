name: amazon_us_reviews
version: 0.1.0
description: >
  Customer reviews from Amazon's US marketplace, by product category. Amazon has withdrawn them, so they load only
  from a copy that you already hold.
homepage: https://s3.amazonaws.com/amazon-reviews-pds/readme.html
license: Amazon's own terms; not an open licence
status: Withdrawn by the publisher. Its bucket has answered 403 since mid-2023, and no official replacement is known.
builder: csv
options: {sep: "\t", quoting: 3, header: 0}
files:
  train:
    url: https://s3.amazonaws.com/amazon-reviews-pds/tsv/amazon_reviews_us_${category}.tsv.gz
    manual: Amazon has withdrawn these reviews, and nobody offers them officially. Use a copy that you already hold.
features:
  marketplace: string
  customer_id: string
  review_id: string
  product_id: string
  product_parent: string
  product_title: string
  product_category: string
  star_rating: int32
  helpful_votes: int32
  total_votes: int32
  vine: {label: [N, Y]}
  verified_purchase: {label: [N, Y]}
  review_headline: string
  review_body: string
  review_date: string
params:
  category:
    choices:
      [Apparel_v1_00, Automotive_v1_00, Baby_v1_00, Beauty_v1_00, Books_v1_00, Books_v1_01, Books_v1_02, Camera_v1_00,
       Digital_Ebook_Purchase_v1_00, Digital_Ebook_Purchase_v1_01, Digital_Music_Purchase_v1_00,
       Digital_Software_v1_00, Digital_Video_Download_v1_00, Digital_Video_Games_v1_00, Electronics_v1_00,
       Furniture_v1_00, Gift_Card_v1_00, Grocery_v1_00, Health_Personal_Care_v1_00, Home_Entertainment_v1_00,
       Home_Improvement_v1_00, Home_v1_00, Jewelry_v1_00, Kitchen_v1_00, Lawn_and_Garden_v1_00, Luggage_v1_00,
       Major_Appliances_v1_00, Mobile_Apps_v1_00, Mobile_Electronics_v1_00, Music_v1_00, Musical_Instruments_v1_00,
       Office_Products_v1_00, Outdoors_v1_00, PC_v1_00, Personal_Care_Appliances_v1_00, Pet_Products_v1_00,
       Shoes_v1_00, Software_v1_00, Sports_v1_00, Tools_v1_00, Toys_v1_00, Video_DVD_v1_00, Video_Games_v1_00,
       Video_v1_00, Watches_v1_00, Wireless_v1_00]
